use std::time::Duration;

use super::otlp::report;
use super::*;

fn client(instance: u8, software: Option<&Software>) -> Client<'_> {
    Client { instance: Uuid([instance; 16]), id: "app", software, address: ([127, 0, 0, 1], 5000).into() }
}

fn no_terms() -> Terms {
    Terms { metrics: Default::default(), interval_ms: 1000 }
}

#[test]
fn only_java_releases_that_close_promptly_are_subscribed_unbidden() {
    let asked = |interval_ms, name: &str, version: &str| {
        let software = Software { name: name.into(), version: version.into() };
        let terms = Subscriptions::new(interval_ms).terms(&client(1, Some(&software)), &Arc::default());
        (terms.metrics.len(), terms.interval_ms)
    };
    assert_eq!(asked(Some(2000), "apache-kafka-java", "3.8.1"), (9, 2000));
    assert_eq!(asked(Some(2000), "apache-kafka-java", "3.8.0"), (0, 300_000));
    assert_eq!(asked(Some(2000), "librdkafka", "2.5.0"), (0, 300_000));
    assert_eq!(asked(None, "apache-kafka-java", "4.4.0"), (0, 300_000));
}

#[test]
fn a_report_gives_each_series_once_and_no_nan() {
    let bytes = report([
        ("org.apache.kafka.producer.batch.size.avg", None, 70.5),
        ("org.apache.kafka.producer.request.rate", None, f64::NAN),
        ("b", Some(("topic", "t")), 1.0),
        ("a", None, 2.0),
        ("b", Some(("topic", "t")), 3.0),
    ]);
    let Report { reported, others, .. } = Report::read(&bytes).unwrap();
    assert_eq!(reported, Reported { batch_size_avg: Some(70.5), ..Default::default() });
    let others: Vec<_> = others.iter().map(|it| (&*it.name, &*it.attributes, it.value)).collect();
    assert_eq!(others, [("a", "", 2.0), ("b", "topic=t", 1.0)]);
    assert_eq!(Report::read(&bytes[..bytes.len() - 1]).err(), Some(ErrorCode::INVALID_RECORD));
}

#[test]
fn clients_cannot_grow_the_series_without_bound() {
    let (telemetry, now) = (Telemetry::with(Some(1000), 12), Instant::now());
    let names: Vec<_> = (0..5_001).map(|number| format!("{number}{}", "x".repeat(300))).collect();
    let bytes = report(names.iter().map(|name| (name.as_str(), None, 1.0)));
    (0..13).for_each(|id| telemetry.keep(&client(id, None), &no_terms(), Report::read(&bytes).unwrap(), false, now));
    let figures = telemetry.figures(now);
    let points: Vec<_> = figures.iter().flat_map(|(_, it)| it.others.iter()).collect();
    assert_eq!((points.len(), telemetry.dropped_points()), (50_000, 13 * 5_001 - 50_000));
    assert!(points.iter().all(|point| point.name.len() == 256));
}

#[test]
fn clients_with_nothing_to_report_take_no_place_and_a_report_with_no_place_is_counted() {
    let (telemetry, now) = (Telemetry::with(Some(1000), 1), Instant::now());
    let bytes = report([("org.apache.kafka.producer.request.rate", None, 5.0)]);
    for (id, bytes) in [(1, &[][..]), (2, &bytes), (3, &bytes)] {
        telemetry.admit_question(Uuid([id; 16]), &no_terms(), now).unwrap();
        telemetry.keep(&client(id, None), &no_terms(), Report::read(bytes).unwrap(), false, now);
    }
    let kept: Vec<_> = telemetry.figures(now).into_iter().map(|(id, _)| id).collect();
    assert_eq!((kept, telemetry.dropped_points()), (vec![Uuid([2; 16])], 1));
}

#[test]
fn a_client_is_current_until_it_falls_silent_or_says_goodbye() {
    let (telemetry, now, client) = (Telemetry::with(Some(1000), 1), Instant::now(), client(1, None));
    let push = |is_last| {
        telemetry.admit_push(client.instance, &no_terms(), is_last, now).unwrap();
        let bytes = report([("org.apache.kafka.producer.request.rate", None, 5.0)]);
        telemetry.keep(&client, &no_terms(), Report::read(&bytes).unwrap(), is_last, now);
        telemetry.figures(now).remove(0).1
    };
    let running = push(false);
    assert_eq!([2999, 3000].map(|ms| running.is_current(now + Duration::from_millis(ms))), [true, false]);
    let closed = push(true);
    assert_eq!((closed.is_current(now), closed.history.len()), (false, 2));
}

#[test]
fn a_report_of_very_many_empty_messages_is_refused_before_it_is_decoded() {
    let read = |count| Report::read(&[0x0a, 0].repeat(count)).err();
    assert_eq!([100_000, 100_001].map(read), [None, Some(klamm_protocol::ErrorCode::TELEMETRY_TOO_LARGE)]);
}
