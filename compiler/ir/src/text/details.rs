//! Reads the details of images, of products, and of the operations that feed them.

use super::parser::Parser;
use crate::{Dot, Dpp, Element, ImageShape, Layout, Product, Result};

impl Parser<'_, '_> {
    /// An element's name, or that of a constant that is such a type.
    pub(super) fn element(&mut self) -> Result<Element> {
        if let Some(element) = self.lexer.eat_keyword(Element::from_name) {
            return Ok(element);
        }
        let ty = self.named_type(self.lexer.text(), self.lexer.pos()).ok();
        match ty.and_then(|ty| Element::from_name(&ty.to_string())) {
            Some(element) => {
                self.lexer.advance();
                Ok(element)
            }
            None => self.keyword(Element::from_name, Element::ALL),
        }
    }

    /// `cdna(32, 32, 4, f16, f16, f32, blocks 2)`.
    pub(super) fn product(&mut self) -> Result<Product> {
        let layout = self.keyword(Layout::from_name, Layout::ALL)?;
        let mut product = Product::new(layout, [0; 3], [Element::F32; 3]);
        self.lexer.expect(b'(')?;
        for size in [&mut product.m, &mut product.n, &mut product.k] {
            *size = self.nested(Self::integer)?;
            self.lexer.expect(b',')?;
        }
        for element in [&mut product.a, &mut product.b] {
            *element = self.element()?;
            self.lexer.expect(b',')?;
        }
        product.c = self.element()?;
        while self.lexer.eat(b',') {
            const WORDS: [&str; 6] = ["blocks", "cbsz", "abid", "blgp", "clamp", "high"];
            match self.keyword(|word| WORDS.into_iter().find(|it| *it == word), &WORDS)? {
                "blocks" => product.blocks = self.nested(Self::integer)?,
                "cbsz" => product.cbsz = self.nested(Self::integer)?,
                "abid" => product.abid = self.nested(Self::integer)?,
                "blgp" => product.blgp = self.nested(Self::integer)?,
                "clamp" => product.clamp = true,
                _ => product.high = true,
            }
        }
        self.lexer.expect(b')')?;
        Ok(product)
    }

    /// `2d`, which the lexer takes for a number.
    pub(super) fn image_shape(&mut self) -> Result<ImageShape> {
        match ImageShape::from_name(self.lexer.text()) {
            Some(shape) => {
                self.lexer.advance();
                Ok(shape)
            }
            None => self.keyword(ImageShape::from_name, ImageShape::ALL),
        }
    }

    /// `clamp i8 u8`.
    pub(super) fn dot(&mut self) -> Result<Dot> {
        Ok(Dot { clamp: self.lexer.eat_word("clamp"), a: self.element()?, b: self.element()? })
    }

    /// `zero 0x118, 15, 15,`.
    pub(super) fn dpp(&mut self) -> Result<Dpp> {
        let zero = self.lexer.eat_word("zero");
        Ok(Dpp { zero, control: self.leading()?, rows: self.leading()?, banks: self.leading()? })
    }

    /// A constant integer that stands before the operands, and its comma.
    pub(super) fn leading<T: TryFrom<i128>>(&mut self) -> Result<T> {
        let number = self.nested(Self::integer)?;
        self.lexer.expect(b',')?;
        Ok(number)
    }
}
