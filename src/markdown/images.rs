//! Rewriting the images and files that a text refers to.

use percent_encoding::percent_decode_str;
use pulldown_cmark::{Event, Tag, TagEnd};

use super::source::{parser, prepare, restore};
use super::tool_text::escape;
use crate::model::{DetailId, Result};

/// Calls `attach` with the path of each image that is not on the web, and points the image at the
/// detail it answers with. Give it one scope's text at a time: a split body, or a block.
pub fn attach_images(markdown: &str, mut attach: impl FnMut(&str) -> Result<Option<DetailId>>) -> Result<String> {
    rewrite(markdown, |is_image, target, label| {
        let has_scheme = target.split_once(':').is_some_and(|(scheme, _)| scheme.len() > 1 && !scheme.contains('/'));
        let path = target.split(['?', '#']).next().unwrap_or_default();
        if !is_image || has_scheme || path.is_empty() || path.starts_with("//") {
            return Ok(None);
        }
        let path = percent_decode_str(path).decode_utf8_lossy().replace('\\', "/");
        Ok(attach(&path)?.map(|id| format!("![{}](detail:{id})", escape(label))))
    })
}

/// The text with only the label of each file that it embeds.
pub(super) fn without_files(markdown: &str) -> String {
    let label_only = |_, target: &str, label: &str| Ok(embedded_file(target).map(|_| escape(label)));
    rewrite(markdown, label_only).unwrap_or_else(|_| markdown.to_owned())
}

pub(super) fn embedded_file(target: &str) -> Option<DetailId> {
    target.split_once(':').filter(|(scheme, _)| scheme.eq_ignore_ascii_case("detail"))?.1.parse().ok()
}

/// Replaces each image or link for which `replacement(is_image, target, label)` has a text.
fn rewrite(markdown: &str, mut replacement: impl FnMut(bool, &str, &str) -> Result<Option<String>>) -> Result<String> {
    if !markdown.contains('[') {
        return Ok(markdown.to_owned());
    }
    let prepared = prepare(markdown)?;
    let (mut rewritten, mut copied) = (String::new(), 0);
    let (mut open, mut text) = (Vec::new(), String::new());
    for (event, range) in parser(&prepared).into_offset_iter() {
        match event {
            Event::Start(Tag::Image { dest_url, .. } | Tag::Link { dest_url, .. }) => open.push((dest_url, text.len())),
            Event::Text(part) | Event::Code(part) if !open.is_empty() => text.push_str(&part),
            Event::SoftBreak => text.push(' '),
            Event::End(end @ (TagEnd::Image | TagEnd::Link)) => {
                let Some((target, label_starts)) = open.pop().filter(|_| range.start >= copied && open.len() < 2)
                else {
                    continue;
                };
                if let Some(new) =
                    replacement(end == TagEnd::Image, &restore(&target), &restore(&text[label_starts..]))?
                {
                    rewritten.extend([&prepared[copied..range.start], &new]);
                    copied = range.end;
                }
            }
            _ => {}
        }
    }
    Ok(if copied == 0 { markdown.to_owned() } else { restore(&(rewritten + &prepared[copied..])).into_owned() })
}
