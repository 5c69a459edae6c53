; Exponentials and logarithms of `double`.
; run: k grid=10 ulps=2 in:f64[0.3 1.0001 2.5 123.456 1e-310 700 -inf inf -1 nan]
;   out:f64[1.3498588075760032 2.7185536702337534 12.182493960703473 4.132944352778106e+53 1.0 1.0142320547350045e+304 0 inf 0.36787944117144233 nan]
;   out:f64[1.2311444133449163 2.000138634240753 5.656854249492381 1.4586770319557883e+37 1.0 5260135901548373507240989882880128665550339802823173859498280903068732154297080822113666536277588451226982968856178217713019432250183803863127814770651880849955223671128444598191663757884322717271293251735781376 0 inf 0.5 nan]
;   out:f64[1.9952623149688795 10.002302850208247 316.22776601683796 2.857590543374967e+123 1.0 inf 0 inf 0.1 nan]
;   out:f64[-1.2039728043259361 9.999500033329732e-05 0.9162907318741551 4.815884817283264 -713.8013788281542 6.551080335043404 nan inf nan nan]
;   out:f64[-1.7369655941662063 0.0001442622910945383 1.3219280948873624 6.947853143387016 -1029.7977094150824 9.451211111832329 nan inf nan nan]
;   out:f64[-0.5228787452803376 4.342727686266485e-05 0.3979400086720376 2.0915122016277716 -310.0 2.845098040014257 nan inf nan nan]

define amdgpu_kernel void @k(ptr addrspace(1) %x, ptr addrspace(1) %of.exp, ptr addrspace(1) %of.exp2, ptr addrspace(1) %of.exp10, ptr addrspace(1) %of.log, ptr addrspace(1) %of.log2, ptr addrspace(1) %of.log10) {
  %t = call i32 @llvm.amdgcn.workitem.id.x()
  %a.at = getelementptr double, ptr addrspace(1) %x, i32 %t
  %a = load double, ptr addrspace(1) %a.at
  %exp = call double @llvm.exp.f64(double %a)
  %exp.to = getelementptr double, ptr addrspace(1) %of.exp, i32 %t
  store double %exp, ptr addrspace(1) %exp.to
  %exp2 = call double @llvm.exp2.f64(double %a)
  %exp2.to = getelementptr double, ptr addrspace(1) %of.exp2, i32 %t
  store double %exp2, ptr addrspace(1) %exp2.to
  %exp10 = call double @llvm.exp10.f64(double %a)
  %exp10.to = getelementptr double, ptr addrspace(1) %of.exp10, i32 %t
  store double %exp10, ptr addrspace(1) %exp10.to
  %log = call double @llvm.log.f64(double %a)
  %log.to = getelementptr double, ptr addrspace(1) %of.log, i32 %t
  store double %log, ptr addrspace(1) %log.to
  %log2 = call double @llvm.log2.f64(double %a)
  %log2.to = getelementptr double, ptr addrspace(1) %of.log2, i32 %t
  store double %log2, ptr addrspace(1) %log2.to
  %log10 = call double @llvm.log10.f64(double %a)
  %log10.to = getelementptr double, ptr addrspace(1) %of.log10, i32 %t
  store double %log10, ptr addrspace(1) %log10.to
  ret void
}
