//! The `ir` directive of a test case: a text that the optimiser's printed output must or must not contain.

pub struct IrCheck {
    /// The name of a function with its `@`, or `module`.
    scope: String,
    is_expected: bool,
    text: String,
}

impl IrCheck {
    pub fn parse_directive(value: &str) -> Option<Self> {
        let (scope, rest) = value.split_once(' ').filter(|(scope, _)| *scope == "module" || scope.starts_with('@'))?;
        let (verb, text) =
            rest.split_once(' ').filter(|(verb, text)| ["contains", "excludes"].contains(verb) && !text.is_empty())?;
        Some(Self { scope: scope.into(), is_expected: verb == "contains", text: text.into() })
    }

    pub fn assert_holds<'a>(&self, module: &'a str) {
        let Self { scope, is_expected, text } = self;
        let find_function_body = || {
            let mut definitions =
                module.split("\ndefine ").skip(1).filter_map(|definition| definition.split_once('\n'));
            definitions.find(|(header, _)| header.contains(&format!("{scope}(")))?.1.split("\n}").next()
        };
        let listing = if scope == "module" { Some(module) } else { find_function_body() };
        let listing = listing.unwrap_or_else(|| panic!("the output does not define {scope}:\n{module}"));
        let verb = if *is_expected { "does not contain" } else { "contains" };
        let find_rest = |rest: &'a str, part: &str| Some(rest.split_once(part)?.1);
        let is_found = text.split(" ... ").try_fold(listing, find_rest).is_some();
        assert!(is_found == *is_expected, "{scope} {verb} `{text}`:\n{listing}");
    }
}
