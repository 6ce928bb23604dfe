//! The console of a process that holds only a part of its cluster.

use serde_json::json;

use crate::port::{Port, quorum_leader};

#[test]
fn a_controller_shows_the_records_of_another_process_and_says_which_figures_it_lacks() {
    let controller = Port::open(
        "--set process.roles=controller --set listeners=CONTROLLER://127.0.0.1:0 \
         --set controller.listener.names=CONTROLLER",
    );
    let alone = controller.get("/api/cluster");
    assert!(alone["quorum_error"].as_str().unwrap().starts_with("No broker runs"), "{alone}");
    controller.send("GET /api/groups", &[], "").check_refused(503, "no broker is running");

    let broker = Port::open(&format!(
        "--set process.roles=broker --set node.id=2 --set controller.listener.names=CONTROLLER \
         --set controller.quorum.voters=1@{} --topic t:3",
        controller.broker.bootstrap
    ));
    controller.produce("t", json!({ "value": "v" }));
    assert_eq!(controller.get("/api/records?topic=t")["records"][0]["value"], "v");
    for (port, offsets, elsewhere) in [(&controller, 0, 3), (&broker, 1, 0)] {
        let topic = &port.get("/api/topics")["rows"][0];
        assert_eq!((&topic["offsets"], &topic["elsewhere"]), (&json!(offsets), &json!(elsewhere)));
    }
    let cluster = controller.get("/api/cluster");
    let nodes = cluster["nodes"].as_array().unwrap().iter().map(|it| [&it["id"], &it["local"], &it["leads"]]);
    assert_eq!(json!(Vec::from_iter(nodes)), json!([[1, true, 0], [2, false, 3]]));
    assert_eq!(quorum_leader(|| controller.get("/api/cluster")), Some(1));
}
