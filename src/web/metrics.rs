//! Metrics and the request log. Both name a route's pattern, never its address, headers or body.

use std::time::Duration;

use actix_web::http::{Method, StatusCode};
use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::gauge::Gauge;
use prometheus_client::metrics::histogram::{Histogram, exponential_buckets};
use prometheus_client::registry::Registry;

use super::Route;

type Labels = [(&'static str, &'static str); 2];

pub struct Metrics {
    registry: Registry,
    pub cache_hits: Counter,
    cache_bytes: Gauge,
    requests: Family<Vec<(&'static str, String)>, Counter>,
    seconds: Family<Labels, Histogram>,
}

impl Metrics {
    pub fn new() -> Self {
        let seconds =
            Family::<Labels, Histogram>::new_with_constructor(|| Histogram::new(exponential_buckets(0.000_25, 4.0, 8)));
        let (cache_hits, cache_bytes, requests) = (Counter::default(), Gauge::default(), Family::default());
        let mut registry = Registry::with_prefix("drillboard");
        registry.register("cache_hits", "Requests answered from the page cache", cache_hits.clone());
        registry.register("cache_bytes", "Memory that cached pages and threads hold", cache_bytes.clone());
        registry.register("requests", "Requests that the page cache did not answer", requests.clone());
        registry.register("request_seconds", "How long those requests took", seconds.clone());
        Self { registry, cache_hits, cache_bytes, requests, seconds }
    }

    pub fn observe(&self, route: Option<&'static Route>, status: StatusCode, took: Duration) {
        let (method, path) = route.map_or(("", "none"), |route| (route.method.as_str(), route.path));
        self.requests
            .get_or_create(&vec![("method", method.into()), ("route", path.into()), ("status", status.as_str().into())])
            .inc();
        self.seconds.get_or_create(&[("method", method), ("route", path)]).observe(took.as_secs_f64());
        if method == Method::POST || status.is_server_error() {
            tracing::info!(
                method,
                route = path,
                status = status.as_u16(),
                microseconds = took.as_micros() as u64,
                "request"
            );
        }
    }

    /// In the OpenMetrics text format.
    pub fn encode(&self, cache_bytes: u64) -> String {
        self.cache_bytes.set(cache_bytes as i64);
        let mut text = String::new();
        prometheus_client::encoding::text::encode(&mut text, &self.registry).expect("writing to memory cannot fail");
        text
    }
}
