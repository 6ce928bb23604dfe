//! The page's files, which are built into the binary.

use axum::Router;
use axum::http::header;
use axum::routing::get;

use crate::http::routes::Observed;

macro_rules! files {
    ($($name:literal)*) => { &[$(($name, include_str!(concat!("../../../console/", $name)))),*] };
}

const INDEX: &str = include_str!("../../../console/index.html");
const FILES: &[(&str, &str)] = files! {
    "main.js" "frame.css" "parts.css" "icon.svg"
    "base/api.js" "base/bytes.js" "base/dom.js" "base/format.js" "base/json.js" "base/link.js" "base/poll.js"
    "parts/advice.js" "parts/chart.js" "parts/controls.js" "parts/data.js" "parts/heat-layout.js" "parts/heat-map.js"
    "parts/heat-paint.js" "parts/labels.js" "parts/notices.js" "parts/partitions.js" "parts/produce.js"
    "parts/record-query.js" "parts/record.js" "parts/table.js"
    "views/client.js" "views/clients.js" "views/cluster.js" "views/group.js" "views/groups.js" "views/heat.js"
    "views/records.js" "views/topic.js" "views/topics.js"
};

pub(super) fn router() -> Router<Observed> {
    let serve = |name: &str, text: &'static str| {
        let media_type = match name.rsplit_once('.') {
            Some((_, "html")) => "text/html; charset=utf-8",
            Some((_, "css")) => "text/css; charset=utf-8",
            Some((_, "svg")) => "image/svg+xml",
            _ => "text/javascript; charset=utf-8",
        };
        get(move || async move { ([(header::CONTENT_TYPE, media_type)], text) })
    };
    let router = Router::new().route("/", serve("index.html", INDEX));
    FILES.iter().fold(router, |router, &(name, text)| router.route(&format!("/console/{name}"), serve(name, text)))
}
