//! Walks every route that the router has, so that a new one cannot be left open.

use axum::Router;
use axum::body::Body;
use hyper::service::Service;
use hyper_util::service::TowerToHyperService;

use super::*;
use crate::http::routes::{Observed, router};
use crate::{Cluster, Settings};

const OPEN: [&str; 3] = ["/healthz", "/metrics", "/readyz"];

/// axum lists them only in its debugging output.
fn paths(router: &Router) -> Vec<String> {
    let text = format!("{router:?}");
    let quoted = text.split('"').skip(1).step_by(2).filter(|path| path.starts_with('/') && !path.contains("__private"));
    quoted.map(|path| path.replace(['{', '}'], "")).collect()
}

fn serve(settings: Settings) -> (Cluster, Router) {
    let cluster = Cluster::ephemeral(settings.user("ann", "secret").topic("t".parse().unwrap())).unwrap();
    let policy = Policy::new(&cluster.config(), cluster.observer()).unwrap();
    let (observed, controlled) = (Observed::new(cluster.observer().into()), Arc::new(cluster.control().into()));
    (cluster, router(observed, controlled, Policed::new(policy.into()), &[]))
}

/// The router only sees the address.
async fn status(router: &Router, method: &str, path: &str, user: Option<&str>, from: [u8; 4]) -> u16 {
    let remote = SocketAddr::from((from, 1));
    let visitor = Visitor { remote, has_tls: false, principal: Principal::anonymous() };
    status_for(router, method, path, user, visitor).await
}

async fn status_for(router: &Router, method: &str, path: &str, user: Option<&str>, visitor: Visitor) -> u16 {
    let query = if path.contains('?') { "" } else { "?topic=t&name=g" };
    let mut request = Request::builder().method(method).uri(format!("{path}{query}")).extension(visitor);
    if let Some(user) = user {
        request = request.header(header::AUTHORIZATION, format!("Basic {}", BASE64_STANDARD.encode(user)));
    }
    let request = request.header(header::CONTENT_TYPE, "application/json").body(Body::empty()).unwrap();
    TowerToHyperService::new(router.clone()).call(request).await.unwrap().status().as_u16()
}

#[tokio::test]
async fn every_route_needs_credentials_and_all_but_pages_and_listings_need_a_right() {
    let authorizer = "org.apache.kafka.metadata.authorizer.StandardAuthorizer";
    let (_cluster, router) = serve(Settings::default().set("authorizer.class.name", authorizer));
    let paths = paths(&router);
    let known = OPEN.into_iter().chain(["/", "/api/records", "/faults/verb", "/faults/rules/id"]);
    known.for_each(|path| assert!(paths.contains(&path.into()), "{path} is not among {paths:?}"));
    for path in &paths {
        // The heat map is a listing only where no topic is named.
        let is_listing = ["/api/topics", "/api/groups"].contains(&&**path);
        let is_page = path == "/" || [".js", ".css", ".svg"].iter().any(|ending| path.ends_with(ending));
        for method in ["GET", "HEAD", "POST", "PUT", "DELETE"] {
            let expected = match method {
                "GET" | "HEAD" if OPEN.contains(&&**path) => [200, 200],
                _ if OPEN.contains(&&**path) => [405, 405],
                "GET" | "HEAD" if is_page || is_listing => [401, 200],
                _ => [401, 403],
            };
            let ask = |user| status(&router, method, path, user, [127, 0, 0, 1]);
            assert_eq!([ask(None).await, ask(Some("ann:secret")).await], expected, "{method} {path}");
        }
    }
    assert_eq!(status(&router, "GET", "/api/heat?internal=true", Some("ann:secret"), [127, 0, 0, 1]).await, 200);
}

#[tokio::test]
async fn with_https_only_this_machine_may_send_a_password_in_the_clear() {
    let settings = Settings::default().tls(true).set("klamm.https.port", "0").set("klamm.http.open.metrics", "false");
    let (_cluster, router) = serve(settings);
    for path in ["/api/topics", "/metrics"] {
        let ask = |user, from| status(&router, "GET", path, user, from);
        assert_eq!([ask(None, [127, 0, 0, 1]).await, ask(Some("ann:secret"), [127, 0, 0, 1]).await], [401, 200]);
        assert_eq!([ask(None, [192, 0, 2, 1]).await, ask(Some("ann:secret"), [192, 0, 2, 1]).await], [403, 403]);
    }
}

#[tokio::test]
async fn a_password_is_not_enough_where_the_listener_also_requires_a_certificate() {
    let settings = Settings::default().tls(true).set("listener.name.plaintext.ssl.client.auth", "required");
    let (_cluster, router) = serve(settings.set("klamm.https.port", "0"));
    let remote = SocketAddr::from(([127, 0, 0, 1], 1));
    let ask = |user, has_tls| {
        let visitor = Visitor { remote, has_tls, principal: Principal::anonymous() };
        status_for(&router, "GET", "/api/topics", user, visitor)
    };
    let ann = Some("ann:secret");
    assert_eq!([ask(None, true).await, ask(ann, true).await, ask(ann, false).await], [401, 200, 403]);
}
