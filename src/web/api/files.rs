//! Evidence files. Only a raster image shows inline; nothing can run in the board's origin.

use actix_web::http::header;
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};

use super::{Reply, Request, Route};
use crate::model::Result;
use crate::web::request::PostQuery;
use crate::web::route::Caching;

pub fn routes() -> Vec<Route> {
    vec![Route::get("/p/{id}/files/{detail}", file).slow().caching(Caching::Unkept)]
}

fn file(request: &Request) -> Result<Reply> {
    let (id, detail, PostQuery { revision, .. }) =
        (request.parameter("id")?, request.parameter("detail")?, request.query()?);
    let (file, bytes) = request.read(|snapshot| snapshot.file(&id, &detail, revision))?;
    let plain_name = file.filename.replace(|c: char| !c.is_ascii_alphanumeric() && !".-_".contains(c), "_");
    let disposition = format!(
        "{}; filename=\"{plain_name}\"; filename*=UTF-8''{}",
        if file.image_type.is_some() { "inline" } else { "attachment" },
        utf8_percent_encode(&file.filename, NON_ALPHANUMERIC)
    );
    let reply = Reply::new("application/octet-stream", bytes)
        .with_header(header::CONTENT_DISPOSITION, &disposition)
        .with_header(header::CONTENT_SECURITY_POLICY, "default-src 'none'; sandbox")
        .with_header(header::CROSS_ORIGIN_RESOURCE_POLICY, "same-origin");
    Ok(file.image_type.iter().fold(reply, |reply, image_type| reply.with_header(header::CONTENT_TYPE, image_type)))
}
