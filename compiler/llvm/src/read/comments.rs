//! Comments between `/*` and `*/`. They are rare, so they are blanked in a copy of the text, and nothing else knows them.

use std::borrow::Cow;

use amdc_ir::{Error, Result, SourceFile};
use memchr::{memchr, memchr3, memmem};

/// The text of `file`, with blanks for its block comments. Every byte keeps its place.
pub(super) fn without_block_comments(file: &SourceFile) -> Result<Cow<'_, [u8]>> {
    let original = file.text().as_bytes();
    let mut text = Cow::Borrowed(original);
    if memchr(b'*', original).is_none_or(|star| memmem::find(&original[star.saturating_sub(1)..], b"/*").is_none()) {
        return Ok(text);
    }
    let mut next = 0;
    while let Some(found) = memchr3(b'"', b';', b'/', &original[next..]) {
        let start = next + found;
        let past = |end| memchr(end, &original[start + 1..]).map_or(original.len(), |length| start + length + 2);
        next = match original[start..] {
            [b'"', ..] => past(b'"'),
            [b';', ..] => past(b'\n'),
            [b'/', b'*', ref inside @ ..] => {
                let unclosed = || Error::new(file.pos(start), "this comment never ends");
                let end = start + 4 + memmem::find(inside, b"*/").ok_or_else(unclosed)?;
                text.to_mut()[start..end].iter_mut().filter(|byte| **byte != b'\n').for_each(|byte| *byte = b' ');
                end
            }
            _ => start + 1,
        };
    }
    Ok(text)
}
