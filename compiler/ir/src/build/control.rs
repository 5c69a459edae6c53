//! Writes control flow: structured with closures, or as any graph of blocks. Variables carry values along the edges.

use super::{Block, FunctionBuilder, Unroll, Value};
use crate::construct::{Count, OpenLoop};
use crate::typing::check_list;
use crate::{Edge, Result, Terminator};

impl FunctionBuilder<'_, '_> {
    fn condition(&self, condition: Value) -> Result<crate::Value> {
        let condition = self.operand(condition)?;
        match self.body.ty(condition) {
            crate::Type::BOOL => Ok(condition),
            ty => Err(self.body.error(format!("a condition must be bool, not {ty}"))),
        }
    }

    /// Goes on where `condition` holds, and gives the block for where it does not.
    #[track_caller]
    fn begin_if(&mut self, condition: Value) -> Option<crate::Block> {
        self.attempt(|it| {
            let otherwise = it.body.function.add_block();
            it.body.proceed_if(it.condition(condition)?, otherwise);
            Ok(otherwise)
        })
    }

    /// Writes `then` for where `condition` holds.
    #[track_caller]
    pub fn if_then<R>(&mut self, condition: Value, then: impl FnOnce(&mut Self) -> R) -> R {
        let after = self.begin_if(condition);
        let returned = then(self);
        after.inspect(|&after| self.body.fall_into(after));
        returned
    }

    /// Writes `then` for where `condition` holds, and `otherwise` for where it does not.
    #[track_caller]
    pub fn if_else<R, S>(
        &mut self,
        condition: Value,
        then: impl FnOnce(&mut Self) -> R,
        otherwise: impl FnOnce(&mut Self) -> S,
    ) -> (R, S) {
        let blocks = self.begin_if(condition).map(|second| (second, self.body.function.add_block()));
        let first = then(self);
        if let Some((second, after)) = blocks {
            self.body.leave_for(after);
            self.body.switch_to(second);
        }
        let second = otherwise(self);
        blocks.inspect(|&(_, after)| self.body.fall_into(after));
        (first, second)
    }

    fn loop_body<R>(&mut self, open: Option<OpenLoop>, body: impl FnOnce(&mut Self) -> R) -> R {
        self.loops.extend(open);
        let returned = body(self);
        if let Some(open) = open {
            self.loops.pop();
            self.body.end_loop(open);
        }
        returned
    }

    /// Writes a loop that repeats `body` until it [breaks](Self::break_loop) or returns.
    #[track_caller]
    pub fn repeat<R>(&mut self, body: impl FnOnce(&mut Self) -> R) -> R {
        let open = self.attempt(|it| Ok(it.body.begin_loop(Default::default())));
        self.loop_body(open, body)
    }

    /// Writes a loop whose signed counter goes from `start`, by a positive `step`, while it is below `end`.
    #[track_caller]
    pub fn for_range<R>(
        &mut self,
        start: Value,
        end: Value,
        step: Value,
        body: impl FnOnce(&mut Self, Value) -> R,
    ) -> R {
        let mut open = None;
        let counter = Value(self.make(|it| {
            let count =
                Count { start: it.operand(start)?, end: it.operand(end)?, step: it.operand(step)?, signed: true };
            let (begun, counter) = it.body.begin_count(count, Default::default())?;
            open = Some(begun);
            Ok(counter)
        }));
        self.loop_body(open, |it| body(it, counter))
    }

    #[track_caller]
    fn in_loop(&mut self, step: impl FnOnce(&mut Self, OpenLoop) -> Result<()>) {
        self.attempt(|it| step(it, *it.loops.last().ok_or_else(|| it.body.error("this is in no loop"))?));
    }

    /// Leaves the innermost [`repeat`](Self::repeat) or [`for_range`](Self::for_range).
    #[track_caller]
    pub fn break_loop(&mut self) {
        self.in_loop(|it, open| it.end(Terminator::Jump(Edge::new(open.exit, &[]))));
    }

    /// Leaves the innermost loop where `condition` is false. At the top of a `repeat` this makes a `while` loop.
    #[track_caller]
    pub fn break_unless(&mut self, condition: Value) {
        self.in_loop(|it, open| it.condition(condition).map(|condition| it.body.proceed_if(condition, open.exit)));
    }

    /// Goes on with the innermost loop's next iteration.
    #[track_caller]
    pub fn continue_loop(&mut self) {
        self.in_loop(|it, open| it.end(Terminator::Jump(Edge::new(open.next, &[]))));
    }

    /// Marks the innermost loop.
    #[track_caller]
    pub fn unroll(&mut self, unroll: Unroll) {
        self.in_loop(|it, open| {
            it.body.function.blocks[open.header].unroll = unroll.inner();
            Ok(())
        });
    }

    /// Asks for `count` iterations of the innermost loop to be made into one.
    #[track_caller]
    pub fn unroll_by(&mut self, count: u32) {
        self.in_loop(|it, open| {
            let mark = crate::Unroll::by(count).ok_or_else(|| it.body.error(crate::Unroll::COUNTS))?;
            it.body.function.blocks[open.header].unroll = mark;
            Ok(())
        });
    }

    fn end(&mut self, terminator: Terminator) -> Result<()> {
        self.body.terminate(terminator);
        Ok(())
    }

    /// Returns from the function. As after any jump, what follows is never run.
    #[track_caller]
    pub fn ret(&mut self, results: &[Value]) {
        self.attempt(|it| {
            let (results, function) = (it.operands(results)?, &it.body.function);
            check_list(function, &results, function.results.iter().copied(), "result")
                .map_err(|cause| it.body.error(cause))?;
            it.end(Terminator::Return(results))
        });
    }

    /// Promises that this place is never reached.
    #[track_caller]
    pub fn unreachable(&mut self) {
        self.attempt(|it| it.end(Terminator::Unreachable));
    }

    /// Adds an empty block. If it can be reached, it must get a jump, a branch or a return.
    #[track_caller]
    pub fn create_block(&mut self) -> Block {
        Block(self.make(|it| {
            let block = it.body.function.add_block();
            it.body.function.blocks[block].end_pos = it.body.pos;
            Ok(block)
        }))
    }

    /// Goes on writing at the end of `block`. This is no jump.
    #[track_caller]
    pub fn switch_to(&mut self, block: Block) {
        self.attempt(|it| {
            let block = it.own(block.0, "block")?;
            if it.body.is_finished(block) {
                return Err(it.body.error("this block has already ended"));
            }
            it.body.suspend(it.body.pos);
            it.body.switch_to(block);
            Ok(())
        });
    }

    fn edge(&self, block: Block) -> Result<Edge> {
        self.own(block.0, "block").map(|block| Edge::new(block, &[]))
    }

    /// Ends the block with a jump.
    #[track_caller]
    pub fn jump(&mut self, to: Block) {
        self.attempt(|it| it.end(Terminator::Jump(it.edge(to)?)));
    }

    /// Ends the block with a branch.
    #[track_caller]
    pub fn branch(&mut self, condition: Value, then: Block, otherwise: Block) {
        self.attempt(|it| it.end(Terminator::Branch(it.condition(condition)?, [it.edge(then)?, it.edge(otherwise)?])));
    }
}
