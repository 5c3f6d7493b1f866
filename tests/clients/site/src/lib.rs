//! A canister that serves files, certified by the makers' own library, and that misbehaves on request.

use candid::{CandidType, Deserialize, define_function};
use ic_asset_certification::{
    Asset, AssetConfig, AssetFallbackConfig, AssetRedirectKind, AssetRouter,
};
use ic_cdk::api::{canister_self, certified_data_set, data_certificate};
use ic_cdk::{query, update};
use ic_http_certification::{HeaderField, HttpRequest, StatusCode};
use std::cell::{Cell, RefCell};

const STREAMED: &str = "/streamed.txt";
const CHUNK_BYTES: usize = 4;

thread_local! {
    static FILES: RefCell<AssetRouter<'static>> = RefCell::default();
    static VISITS: Cell<u64> = const { Cell::new(0) };
}

#[derive(CandidType, Deserialize)]
struct Token {
    offset: usize,
    unused: Option<Vec<String>>,
}

#[derive(CandidType, Deserialize)]
struct Chunk {
    body: Vec<u8>,
    token: Option<Token>,
}

define_function!(NextChunk: (Token) -> (Chunk) query);

#[derive(CandidType)]
enum Strategy {
    Callback { callback: NextChunk, token: Token },
}

#[derive(CandidType, Default)]
struct Response {
    status_code: u16,
    headers: Vec<HeaderField>,
    body: Vec<u8>,
    upgrade: Option<bool>,
    streaming_strategy: Option<Strategy>,
}

/// `index.html` also stands in for every path that has no file, and `/old` leads to it.
#[update]
fn put(path: String, content_type: String, body: Vec<u8>) {
    let everywhere = AssetFallbackConfig {
        scope: "/".into(),
        status_code: Some(StatusCode::OK),
    };
    let file = AssetConfig::File {
        path: path.clone(),
        content_type: Some(content_type),
        headers: vec![],
        fallback_for: Vec::from_iter((path == "index.html").then_some(everywhere)),
        aliased_by: vec![],
        encodings: vec![],
    };
    let redirect = AssetConfig::Redirect {
        from: "/old".into(),
        to: "/index.html".into(),
        kind: AssetRedirectKind::Permanent,
        headers: vec![],
    };
    FILES.with_borrow_mut(|files| {
        files
            .certify_assets([Asset::new(path, body)], [file, redirect])
            .expect("the file cannot be certified");
        certified_data_set(files.root_hash());
    });
}

fn certified(request: &HttpRequest) -> Response {
    let certificate = data_certificate().expect("this is not a query");
    let served = FILES
        .with_borrow(|files| files.serve_asset(&certificate, request))
        .expect("there is no such file");
    Response {
        status_code: served.status_code().as_u16(),
        headers: served.headers().to_vec(),
        body: served.body().to_vec(),
        ..Default::default()
    }
}

/// The query of the URL names the way to misbehave.
#[query]
fn http_request(request: HttpRequest) -> Response {
    let mut response = certified(&request);
    let query = request.get_query().expect("the URL is malformed");
    match query.as_deref() {
        Some("upgrade") => response.upgrade = Some(true),
        Some("forge=body") => response.body.extend(b"forged"),
        Some("forge=status") => response.status_code = 201,
        Some("forge=header") => response.headers.push(("x-forged".into(), "1".into())),
        Some("forge=fallback") => response = certified(&HttpRequest::get("/nowhere").build()),
        Some("forge=nothing") => response.headers.clear(),
        _ => {}
    }
    if request.url().starts_with(STREAMED) {
        let callback = NextChunk::new(canister_self(), "next_chunk".into());
        let token = token_at(CHUNK_BYTES);
        response.body.truncate(CHUNK_BYTES);
        response.streaming_strategy = Some(Strategy::Callback { callback, token });
    }
    response
}

fn token_at(offset: usize) -> Token {
    Token {
        offset,
        unused: None,
    }
}

#[query]
fn next_chunk(token: Token) -> Chunk {
    let whole = certified(&HttpRequest::get(STREAMED).build()).body;
    let end = whole.len().min(token.offset + CHUNK_BYTES);
    Chunk {
        body: whole[token.offset..end].to_vec(),
        token: (end < whole.len()).then(|| token_at(end)),
    }
}

#[update]
fn http_request_update(request: HttpRequest) -> Response {
    VISITS.set(VISITS.get() + 1);
    let sent = String::from_utf8_lossy(request.body());
    Response {
        status_code: 200,
        body: format!("visit {}: {} {sent}", VISITS.get(), request.method()).into(),
        ..Default::default()
    }
}
