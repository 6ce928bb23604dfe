//! From the bytes of a `server.properties` to a node's settings, JAAS lines and principal mapping rules included.

use klamm::simulation::try_properties;

use crate::Target;

/// A pattern may compile to 10 MiB, and a mapping rule has two.
pub const TARGET: Target = Target { run, seeds, max_heap_bytes: |_| 256 << 20 };

const BOM: &[u8] = "\u{feff}".as_bytes();

const SEEDS: [&str; 4] = [
    "# A comment\r\nnum.partitions = 3\r\nlog.retention.hours:1\r\nlog.cleanup.policy compact, \\\r\n  delete\r\n\
     broker.rack=\\u00e9ast\r\nlog.cleaner.min.cleanable.ratio=0.25\r\nklamm.trace=topic=orders\r\n",
    "process.roles=broker,controller\nnode.id=2\ncontroller.quorum.voters=1@[::1]:9093,2@127.0.0.1:9193\n\
     listeners=IN://:9192,CONTROLLER://localhost:9193\nadvertised.listeners=IN://127.0.0.1:9192\n\
     listener.security.protocol.map=IN:PLAINTEXT,CONTROLLER:PLAINTEXT\ncontroller.listener.names=CONTROLLER\n\
     inter.broker.listener.name=IN\nlog.dirs=data\nklamm.http.allowed.hosts=localhost:80\n",
    "listeners=SASL_PLAINTEXT://:9092\nsasl.enabled.mechanisms=PLAIN,SCRAM-SHA-256\n\
     inter.broker.listener.name=SASL_PLAINTEXT\nsasl.mechanism.inter.broker.protocol=PLAIN\n\
     listener.name.sasl_plaintext.plain.sasl.jaas.config=org.apache.kafka.common.security.plain.PlainLoginModule \\\n\
     required /* a comment */ username=\"a\" password='b\\\\\"' user_a=\"b\" user_c=d;\n\
     authorizer.class.name=org.apache.kafka.metadata.authorizer.StandardAuthorizer\nsuper.users=User:a;User:c\n",
    "ssl.principal.mapping.rules=RULE:^CN=(.*?),OU=(\\\\w+)$/$1@$2/L, RULE:a\\\\/b//U, DEFAULT\n",
];

fn run(input: &[u8]) -> bool {
    let outcome = try_properties(input).map_err(|error| error.to_string());
    if let Err(message) = &outcome {
        assert_eq!(message.lines().count(), 1, "a refusal takes several lines: {message:?}");
    }
    if str::from_utf8(input).is_ok() && !input.starts_with(BOM) {
        assert_eq!(try_properties(&[BOM, input].concat()).map_err(|error| error.to_string()), outcome);
    }
    outcome.is_ok()
}

fn seeds() -> Vec<Vec<u8>> {
    SEEDS.map(Into::into).into()
}
