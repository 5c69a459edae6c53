//! The one error of the public API, and how it is shown.

use std::fmt;

use amdc_ir::Location;
use annotate_snippets::{AnnotationKind, Group, Level, Origin, Renderer, Snippet};

/// The result of anything that can fail.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// What went wrong: its cause, and where they are known, its position and its cure.
///
/// `Display` gives one line. `Debug` gives the [report](Error::report), which is what `main` and `unwrap` then show.
#[derive(Clone, PartialEq, Eq)]
pub struct Error(Box<Details>);

#[derive(Clone, PartialEq, Eq)]
struct Details {
    message: String,
    help: Option<String>,
    location: Option<Location>,
}

impl Error {
    /// An error without a position.
    pub fn new(message: impl Into<String>) -> Error {
        Error(Box::new(Details { message: message.into(), help: None, location: None }))
    }

    /// Adds the cure.
    pub fn with_help(mut self, help: impl Into<String>) -> Error {
        self.0.help = Some(help.into());
        self
    }

    pub(crate) fn located(error: &amdc_ir::Error, sources: &amdc_ir::Sources) -> Error {
        let (help, location) = (error.help().map(str::to_owned), sources.locate(error.pos()));
        Error(Box::new(Details { message: error.message().into(), help, location }))
    }

    /// The cause.
    pub fn message(&self) -> &str {
        &self.0.message
    }

    /// The cure.
    pub fn help(&self) -> Option<&str> {
        self.0.help.as_deref()
    }

    /// The position.
    pub fn location(&self) -> Option<&Location> {
        self.0.location.as_ref()
    }

    /// All of it, as the command line shows it: cause, position, source line, caret and cure.
    pub fn report(&self) -> String {
        self.render(&Renderer::plain())
    }

    fn render(&self, renderer: &Renderer) -> String {
        let mut group = Group::with_title(Level::ERROR.primary_title(self.message()));
        match self.location() {
            Some(Location { file, line, column, source_line, .. }) if source_line.is_empty() => {
                group = group.element(Origin::path(file).line(*line as usize).char_column(*column as usize));
            }
            Some(Location { file, line, column, source_line, .. }) => {
                let mark = AnnotationKind::Primary.span(word_at(source_line, *column));
                group =
                    group.element(Snippet::source(source_line).path(file).line_start(*line as usize).annotation(mark));
            }
            None => {}
        }
        if let Some(help) = self.help() {
            group = group.element(Level::HELP.with_name("help").message(help));
        }
        renderer.render(&[group])
    }
}

/// The bytes of the name or number that starts in `column`; none if it is something else.
fn word_at(line: &str, column: u32) -> std::ops::Range<usize> {
    let start = line.char_indices().nth(column.saturating_sub(1) as usize).map_or(line.len(), |(start, _)| start);
    let is_part = |letter: &u8| letter.is_ascii_alphanumeric() || b"_.%@".contains(letter);
    start..start + line[start..].bytes().take_while(is_part).count().min(64)
}

/// `error`, at a place in a user's source.
pub fn at(mut error: Error, location: Location) -> Error {
    error.0.location = Some(location);
    error
}

/// The report of `error`, with a terminal's colours.
pub fn coloured_report(error: &Error) -> String {
    error.render(&Renderer::styled())
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        if let Some(Location { file, line, column, .. }) = self.location() {
            write!(f, "{file}:{line}:{column}: ")?;
        }
        f.write_str(self.message())?;
        self.help().map_or(Ok(()), |help| write!(f, "; {help}"))
    }
}

impl fmt::Debug for Error {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&self.report())
    }
}

impl std::error::Error for Error {}
