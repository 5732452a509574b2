//! A browser without a browser: it keeps cookies, follows redirects, and sends a page's forms as they stand.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use regex::Regex;
use serde_json::{Value, json};
use ureq::http::{HeaderMap, Request};

use crate::support::Caller;

static FORMS: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"(?s)<form([^>]*)>(.*?)</form>").unwrap());
static CONTROLS: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(?s)<input([^>]*)>|<textarea([^>]*)>\n(.*?)</textarea>|<select([^>]*)>(.*?)</select>").unwrap()
});
static CHOSEN: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"<option selected>([^<]*)|^<option>([^<]*)").unwrap());
static TAGS: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"<[^>]*>").unwrap());

#[derive(Clone)]
pub struct Tab {
    pub origin: String,
    pub cookies: BTreeMap<String, String>,
    /// Sent with every request, in place of what a browser would send.
    pub headers: Vec<(&'static str, String)>,
}

pub struct Page {
    pub status: u16,
    /// Where the redirects ended: a path on the board, or else a whole address.
    pub address: String,
    pub headers: HeaderMap,
    pub html: String,
}

#[derive(Clone)]
pub struct Form {
    action: String,
    fields: Vec<(String, String)>,
    file: Option<(String, Vec<u8>)>,
    multipart: bool,
}

/// The path of a new one-time link.
pub fn link(caller: &Caller, request: Value) -> String {
    let link = caller.post("/api/v1/sign-ins", request).expect(201).json();
    link["url"].as_str().unwrap().strip_prefix(&caller.public_url).unwrap().into()
}

fn unescaped(html: &str) -> String {
    html.replace("&lt;", "<").replace("&gt;", ">").replace("&quot;", "\"").replace("&amp;", "&")
}

fn attribute(tag: &str, name: &str) -> Option<String> {
    Some(unescaped(tag.split_once(&format!(" {name}=\""))?.1.split_once('"')?.0))
}

impl Tab {
    pub fn new(origin: &str) -> Self {
        Self { origin: origin.into(), cookies: BTreeMap::new(), headers: Vec::new() }
    }

    /// Signed in as `caller`, by a one-time link.
    pub fn of(caller: &Caller) -> Self {
        let mut tab = Self::new(&caller.url);
        tab.sign_in(caller);
        tab
    }

    pub fn sign_in(&mut self, caller: &Caller) {
        let form = self.get(&link(caller, json!({}))).form(&format!("Sign in as {}", caller.handle));
        self.submit(&form).says("Sign out");
    }

    /// Opens a page, changes some fields of the form with this button, and presses it.
    #[track_caller]
    pub fn press(&mut self, address: &str, button: &str, fields: &[(&str, &str)]) -> Page {
        let form = self.get(address).form(button);
        self.submit(&fields.iter().fold(form, |form, (name, value)| form.with(name, value)))
    }

    pub fn get(&mut self, address: &str) -> Page {
        self.send(address, None)
    }

    pub fn submit(&mut self, form: &Form) -> Page {
        self.send(&form.action, Some(form.encoded()))
    }

    /// One request, without following a redirect.
    pub fn step(&mut self, address: &str, body: Option<(String, Vec<u8>)>) -> Page {
        let url = if address.starts_with('/') { format!("{}{address}", self.origin) } else { address.to_owned() };
        let cookies: Vec<_> = self.cookies.iter().map(|(name, value)| format!("{name}={value}")).collect();
        let mut request = Request::builder().uri(url.split('#').next().unwrap()).header("cookie", cookies.join("; "));
        for (name, value) in &self.headers {
            request = request.header(*name, value);
        }
        let agent =
            ureq::Agent::config_builder().max_redirects(0).http_status_as_error(false).proxy(None).build().new_agent();
        let response = match body {
            Some((kind, bytes)) => agent.run(request.method("POST").header("content-type", kind).body(bytes).unwrap()),
            None => agent.run(request.body(()).unwrap()),
        };
        let (parts, mut body) = response.unwrap().into_parts();
        for cookie in parts.headers.get_all("set-cookie") {
            match cookie.to_str().unwrap().split(';').next().unwrap().split_once('=').unwrap() {
                (name, "") => self.cookies.remove(name),
                (name, value) => self.cookies.insert(name.into(), value.into()),
            };
        }
        let address = url.strip_prefix(&self.origin).unwrap_or(&url).to_owned();
        Page { status: parts.status.as_u16(), address, headers: parts.headers, html: body.read_to_string().unwrap() }
    }

    fn send(&mut self, address: &str, body: Option<(String, Vec<u8>)>) -> Page {
        let mut page = self.step(address, body);
        while matches!(page.status, 301..=303) {
            let here = url::Url::parse(&self.origin).unwrap().join(&page.address).unwrap();
            page = self.step(here.join(page.header("location")).unwrap().as_str(), None);
        }
        page
    }
}

impl Page {
    pub fn header(&self, name: &str) -> &str {
        self.headers.get(name).map_or("", |value| value.to_str().unwrap())
    }

    #[track_caller]
    pub fn expect(&self, status: u16) -> &Self {
        assert_eq!(self.status, status, "{}: {}", self.address, self.text());
        self
    }

    /// The post that a form led to.
    #[track_caller]
    pub fn post_id(&self) -> String {
        assert!(self.address.starts_with("/t/"), "{}", self.text());
        self.address.rsplit(['/', '-']).next().unwrap().into()
    }

    /// What it says, without its tags.
    pub fn text(&self) -> String {
        unescaped(&TAGS.replace_all(&self.html, ""))
    }

    #[track_caller]
    pub fn says(&self, words: &str) -> &Self {
        assert!(self.text().contains(words), "{} {} lacks {words:?}:\n{}", self.status, self.address, self.text());
        self
    }

    /// Looks in the markup too.
    #[track_caller]
    pub fn lacks(&self, words: &str) -> &Self {
        assert!(!self.html.contains(words), "{} has {words:?}:\n{}", self.address, self.html);
        self
    }

    /// The texts that are set apart to be copied.
    pub fn copyable(&self) -> Vec<String> {
        let blocks = self.html.split(r#"<pre class="copy"><code>"#).skip(1);
        blocks.map(|rest| unescaped(rest.split_once("</code>").unwrap().0)).collect()
    }

    #[track_caller]
    pub fn link(&self, words: &str) -> String {
        let before = self
            .html
            .split_once(&format!(">{words}</a>"))
            .unwrap_or_else(|| panic!("no link {words:?} in {}", self.html))
            .0;
        attribute(before.rsplit_once("<a").unwrap().1, "href").unwrap()
    }

    /// The first form with this button, as if it had been pressed.
    #[track_caller]
    pub fn form(&self, button: &str) -> Form {
        let ending = format!(">{button}</button>");
        let form = FORMS.captures_iter(&self.html).find(|form| form[2].contains(&ending));
        let form = form
            .unwrap_or_else(|| panic!("no button {button:?} at {} {}:\n{}", self.status, self.address, self.text()));
        let mut fields = Vec::new();
        for control in CONTROLS.captures_iter(&form[2]) {
            let tag = control.get(1).or(control.get(2)).or(control.get(4)).unwrap().as_str();
            let kind = attribute(tag, "type").unwrap_or_default();
            if kind == "file" || (matches!(kind.as_str(), "radio" | "checkbox") && !tag.contains(" checked")) {
                continue;
            }
            let chosen = control.get(5).and_then(|options| CHOSEN.captures_iter(options.as_str()).last());
            let inner = control.get(3).or(chosen.and_then(|option| option.get(1).or(option.get(2))));
            let value = inner.map(|text| unescaped(text.as_str())).or(attribute(tag, "value")).unwrap_or_default();
            fields.push((attribute(tag, "name").unwrap(), value));
        }
        let pressed = form[2].split_once(&ending).unwrap().0.rsplit_once("<button").unwrap().1;
        fields.extend(attribute(pressed, "name").zip(attribute(pressed, "value")));
        Form {
            action: attribute(&form[1], "action").unwrap_or_else(|| self.address.clone()),
            fields,
            file: None,
            multipart: form[1].contains("multipart"),
        }
    }
}

impl Form {
    pub fn get(&self, name: &str) -> &str {
        self.fields.iter().find(|(key, _)| key == name).map_or("", |(_, value)| value)
    }

    pub fn with(mut self, name: &str, value: &str) -> Self {
        self.fields.retain(|(key, _)| key != name);
        self.fields.push((name.into(), value.into()));
        self
    }

    pub fn with_file(self, name: &str, bytes: &[u8]) -> Self {
        Self { file: Some((name.into(), bytes.into())), ..self }
    }

    /// With line breaks as a browser sends them.
    pub fn encoded(&self) -> (String, Vec<u8>) {
        let fields: Vec<_> = self.fields.iter().map(|(name, value)| (name, value.replace('\n', "\r\n"))).collect();
        if !self.multipart {
            return ("application/x-www-form-urlencoded".into(), serde_urlencoded::to_string(fields).unwrap().into());
        }
        let mut body = Vec::new();
        let mut part = |disposition: String, bytes: &[u8]| {
            body.extend(
                [b"--edge\r\nContent-Disposition: form-data; ", disposition.as_bytes(), b"\r\n\r\n", bytes, b"\r\n"]
                    .concat(),
            );
        };
        fields.iter().for_each(|(name, value)| part(format!("name=\"{name}\""), value.as_bytes()));
        let (filename, bytes) = self.file.clone().unwrap_or_default();
        part(format!("name=\"file\"; filename=\"{filename}\""), &bytes);
        body.extend(b"--edge--\r\n");
        ("multipart/form-data; boundary=edge".into(), body)
    }
}
