//! Matrices on the host, of whole numbers so small that every product and sum is exact.

use amdc::matrix::GemmType;
use amdc::{Buffer, Device};
use half::{bf16, f16};

#[derive(Clone)]
pub struct Matrix {
    ty: GemmType,
    shape: [usize; 2],
    /// From row to row, and from column to column.
    pub strides: [usize; 2],
    /// Up to the last element. The gaps hold NaNs, or as integers 99.
    numbers: Vec<f64>,
}

impl Matrix {
    pub fn random(
        ty: GemmType,
        shape: [usize; 2],
        transposed: bool,
        stride: Option<usize>,
        random: &mut fastrand::Rng,
    ) -> Matrix {
        let [rows, columns] = shape;
        let strides = if transposed { [1, stride.unwrap_or(rows)] } else { [stride.unwrap_or(columns), 1] };
        let len = if shape.contains(&0) { 0 } else { (rows - 1) * strides[0] + (columns - 1) * strides[1] + 1 };
        let most = if ty == GemmType::I8 { 128 } else { 8 };
        Matrix { ty, shape, strides, numbers: vec![f64::NAN; len] }.with(|_| random.i32(-most..most).into())
    }

    pub fn get(&self, [row, column]: [usize; 2]) -> f64 {
        self.numbers[row * self.strides[0] + column * self.strides[1]]
    }

    /// The same with other elements.
    pub fn with(&self, mut element: impl FnMut([usize; 2]) -> f64) -> Matrix {
        let (mut other, [rows, columns]) = (self.clone(), self.shape);
        for [row, column] in (0..rows * columns).map(|at| [at / columns, at % columns]) {
            other.numbers[row * self.strides[0] + column * self.strides[1]] = element([row, column]);
        }
        other
    }

    /// Zeros of both signs are alike.
    fn bytes(&self) -> Vec<u8> {
        let mut bytes = Vec::new();
        for number in self.numbers.iter().map(|number| number + 0.0) {
            let whole = if number.is_nan() { 99 } else { number as i32 };
            match self.ty {
                GemmType::F16 => bytes.extend(f16::from_f64(number).to_le_bytes()),
                GemmType::Bf16 => bytes.extend(bf16::from_f64(number).to_le_bytes()),
                GemmType::I8 => bytes.push(whole as u8),
                GemmType::I32 => bytes.extend(whole.to_le_bytes()),
                _ => bytes.extend((number as f32).to_le_bytes()),
            }
        }
        bytes
    }

    pub fn upload(&self, device: &Device) -> Buffer {
        device.upload(&self.bytes()).unwrap()
    }

    #[track_caller]
    pub fn expect(&self, buffer: &Buffer, case: &str) {
        let (wanted, got) = (self.bytes(), buffer.to_vec::<u8>().unwrap());
        let size = (wanted.len() / self.numbers.len().max(1)).max(1);
        let is_negative_zero =
            |bytes: &[u8]| self.ty != GemmType::I32 && bytes.iter().rev().eq(&[0x80, 0, 0, 0][..size]);
        let agree = |at: usize, wanted, got| wanted == got || self.numbers[at] == 0.0 && is_negative_zero(got);
        let wrong =
            wanted.chunks(size).zip(got.chunks(size)).enumerate().find(|&(at, (wanted, got))| !agree(at, wanted, got));
        assert_eq!(wrong, None, "{case}");
    }
}

/// An element of `a * b`.
pub fn product(a: &Matrix, b: &Matrix, [row, column]: [usize; 2]) -> f64 {
    (0..a.shape[1]).map(|k| a.get([row, k]) * b.get([k, column])).sum()
}
