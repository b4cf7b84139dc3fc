//! Errors and warnings with source positions.

/// A byte offset into the input text.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Position(pub u32);

impl Position {
    /// No source position: the diagnostic concerns an option, or the input is bitcode.
    pub const NONE: Self = Self(u32::MAX);

    pub fn get_offset(self) -> Option<usize> {
        (self != Self::NONE).then_some(self.0 as usize)
    }
}

impl Default for Position {
    fn default() -> Self {
        Self::NONE
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Severity {
    Warning,
    /// The input is not valid LLVM IR.
    Invalid,
    /// The input is valid, but uses an unsupported feature or exceeds an implementation limit.
    Unsupported,
    /// An internal compiler error.
    Internal,
}

#[derive(Clone, Debug)]
pub struct Diagnostic {
    pub severity: Severity,
    pub position: Position,
    pub message: String,
    /// Secondary source positions with their messages, such as a related definition.
    pub labels: Vec<(Position, String)>,
    pub help: Option<String>,
    /// The function or variable that was being compiled.
    pub global: Option<String>,
    /// Independent errors reported by the same compilation stage.
    pub additional_errors: Vec<Diagnostic>,
}

/// The maximum number of errors, and of warnings, that one compilation reports. Rendering an error may scan the whole
/// input, so each stage stops after `MAX_DIAGNOSTIC_COUNT + 1` errors.
pub const MAX_DIAGNOSTIC_COUNT: usize = 20;

/// The error is boxed so that results stay small on the hot paths.
pub type Result<T, E = Box<Diagnostic>> = std::result::Result<T, E>;

impl Diagnostic {
    #[cold]
    pub fn new(severity: Severity, position: Position, message: impl Into<String>) -> Box<Self> {
        let (labels, help, global, additional_errors) = Default::default();
        Box::new(Self { severity, position, message: message.into(), labels, help, global, additional_errors })
    }

    pub fn new_warning(position: Position, message: impl Into<String>) -> Box<Self> {
        Self::new(Severity::Warning, position, message)
    }

    pub fn new_invalid(position: Position, message: impl Into<String>) -> Box<Self> {
        Self::new(Severity::Invalid, position, message)
    }

    pub fn new_unsupported(position: Position, message: impl Into<String>) -> Box<Self> {
        Self::new(Severity::Unsupported, position, message)
    }

    pub fn new_internal(position: Position, message: impl Into<String>) -> Box<Self> {
        Self::new(Severity::Internal, position, message)
    }

    pub fn with_label(mut self: Box<Self>, position: Position, label: impl Into<String>) -> Box<Self> {
        self.labels.push((position, label.into()));
        self
    }

    pub fn with_help(mut self: Box<Self>, help: impl Into<String>) -> Box<Self> {
        self.help = Some(help.into());
        self
    }

    pub fn with_optional_help(mut self: Box<Self>, help: Option<impl Into<String>>) -> Box<Self> {
        self.help = help.map(Into::into).or(self.help.take());
        self
    }
}

/// Collects the values of `results`. On failure, returns the first error with up to `MAX_DIAGNOSTIC_COUNT` later errors
/// attached.
pub fn collect_results<T>(mut results: impl Iterator<Item = Result<T>>) -> Result<Vec<T>> {
    let mut values = Vec::with_capacity(results.size_hint().0);
    let Err(mut first_error) = results.try_for_each(|result| result.map(|value| values.push(value))) else {
        return Ok(values);
    };
    first_error
        .additional_errors
        .extend(results.filter_map(|result| result.err().map(|error| *error)).take(MAX_DIAGNOSTIC_COUNT));
    Err(first_error)
}

/// Whether `character` could break a line, start a terminal escape sequence or reorder the text around it.
pub fn is_unprintable(character: char) -> bool {
    character.is_control() && character != '\t'
        || matches!(character, '\u{61c}' | '\u{200e}' | '\u{200f}' | '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

/// Displays `text` on one line, with an escape sequence for each unprintable character.
pub fn escape_unprintable(text: &str) -> impl std::fmt::Display {
    std::fmt::from_fn(move |out| {
        let mut start = 0;
        for (offset, character) in text.match_indices(is_unprintable) {
            write!(out, "{}{}", &text[start..offset], character.escape_default())?;
            start = offset + character.len();
        }
        out.write_str(&text[start..])
    })
}
