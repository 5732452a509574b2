//! What running text holds beyond CommonMark (bare URLs, mentions, emoji), and which links are allowed.

use std::ops::Range;

use percent_encoding::{AsciiSet, CONTROLS, utf8_percent_encode};

use crate::model::Handle;

const SCHEMES: [&str; 3] = ["https://", "http://", "mailto:"];
const NOT_IN_A_URL: &AsciiSet =
    &CONTROLS.add(b' ').add(b'"').add(b'<').add(b'>').add(b'\\').add(b'`').add(b'^').add(b'{').add(b'|').add(b'}');

pub(super) enum Found {
    Url,
    Mention(Handle),
    Emoji(&'static str),
}

/// The address to link to, unless the scheme is not allowed or the path means nothing on a board.
pub(super) fn allowed_address(target: &str) -> Option<String> {
    let target = target.trim();
    let allowed = target.starts_with('/') || after_scheme(target, &SCHEMES).is_some_and(|rest| !rest.is_empty());
    let scheme = if target.starts_with("//") { "https:" } else { "" };
    allowed.then(|| format!("{scheme}{}", utf8_percent_encode(target, NOT_IN_A_URL)))
}

fn after_scheme<'a>(text: &'a str, schemes: &[&str]) -> Option<&'a str> {
    schemes.iter().find_map(|scheme| {
        let (start, rest) = text.split_at_checked(scheme.len())?;
        start.eq_ignore_ascii_case(scheme).then_some(rest)
    })
}

/// The first URL, mention or emoji shortcode in the text.
pub(super) fn find(text: &str) -> Option<(Range<usize>, Found)> {
    text.bytes().enumerate().filter(|(_, byte)| matches!(byte, b':' | b'@')).find_map(|(at, byte)| match byte {
        b'@' => mention(text, at),
        _ => url(text, at).or_else(|| emoji(text, at)),
    })
}

fn url(text: &str, colon: usize) -> Option<(Range<usize>, Found)> {
    let start = text[..colon].trim_end_matches(|c: char| c.is_ascii_alphabetic()).len();
    after_scheme(&text[start..], &SCHEMES[..2])
        .filter(|host| host.starts_with(|c: char| c.is_alphanumeric() || c == '['))?;
    let ends = |c: char| c.is_whitespace() || "<>\"`“”‘’、。，；（）「」".contains(c);
    let mut url = text[start..].split(ends).next()?;
    let unmatched = |open, close| url.matches(close).count().saturating_sub(url.matches(open).count());
    let (mut parentheses, mut brackets) = (unmatched('(', ')'), unmatched('[', ']'));
    loop {
        match url.as_bytes().last()? {
            b'.' | b',' | b':' | b';' | b'!' | b'?' | b'\'' | b'*' | b'~' => {}
            b')' if parentheses > 0 => parentheses -= 1,
            b']' if brackets > 0 => brackets -= 1,
            _ => return Some((start..start + url.len(), Found::Url)),
        }
        url = &url[..url.len() - 1];
    }
}

fn mention(text: &str, at: usize) -> Option<(Range<usize>, Found)> {
    let rest = &text[at + 1..];
    let name = rest.split(|c: char| !(c.is_ascii_alphanumeric() || c == '-' || c == '_')).next()?;
    let name = name.trim_end_matches(['-', '_']);
    let after = &rest[name.len()..];
    // Addresses, packages and decorators: `ops@example.org`, `@types/node`, `@pytest.fixture`.
    let is_code = text[..at].ends_with(|c: char| c.is_ascii_alphanumeric() || "/_.=@".contains(c))
        || after.starts_with(['(', '@'])
        || after.strip_prefix(['.', '/']).is_some_and(|after| after.starts_with(char::is_alphanumeric));
    let handle = name.parse().ok().filter(|_| !is_code)?;
    Some((at..at + 1 + name.len(), Found::Mention(handle)))
}

fn emoji(text: &str, colon: usize) -> Option<(Range<usize>, Found)> {
    let rest = &text[colon + 1..];
    let name = rest.split(|c: char| !(c.is_ascii_alphanumeric() || "_+-".contains(c))).next()?;
    let after = rest[name.len()..].strip_prefix(':')?;
    let before = &text[..colon];
    // Paths, times and addresses: `std::thread::spawn`, `arn:aws:key:1`, `10:100:`.
    let goes_on = after.starts_with(|c: char| c.is_ascii_alphanumeric() || c == ':') || name.len() <= 3;
    if before.ends_with(':') || (before.ends_with(|c: char| c.is_ascii_alphanumeric()) && goes_on) {
        return None;
    }
    Some((colon..colon + name.len() + 2, Found::Emoji(emojis::get_by_shortcode(name)?.as_str())))
}
