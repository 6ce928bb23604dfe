//! The table of settings. A row gives a typed key, and drives parsing, DescribeConfigs and `docs/configuration.md`.
//!
//! Kafka's other broker settings, which mean nothing here, are listed in `inert.txt`.

use super::Password;
use super::setting::{Check, Key, Scope, Setting};

pub(crate) const MAX_LINK_DELAY_MS: i64 = 60_000;

/// Declares each row as a [`Key`], with its doc comment for help, and lists them all in `TABLE`.
macro_rules! settings {
    ($($(#[doc = $help:literal])+ $key:ident: $type:ty = $setting:expr;)*) => {
        #[allow(non_camel_case_types, clippy::upper_case_acronyms)]
        enum Row { $($key),* }

        $($(#[doc = $help])+
        pub(crate) const $key: Key<$type> = Key::new(Row::$key as usize, $setting, concat!($($help),+));)*

        pub(super) static TABLE: &[Setting] = &[$($key.setting),*];
    };
}

/// A broker setting that is read at the start.
const fn fixed(name: &'static str) -> Setting {
    Setting::new(name, Scope::Static)
}

/// A broker setting that can change while the broker runs.
const fn dynamic(name: &'static str) -> Setting {
    Setting::new(name, Scope::Dynamic)
}

/// A topic setting, and the broker setting that gives its default.
const fn topic(name: &'static str, broker_name: &'static str) -> Setting {
    Setting { topic_name: Some(name), ..dynamic(broker_name) }
}

/// A topic setting with no broker setting behind it.
const fn topic_only(name: &'static str) -> Setting {
    Setting::new(name, Scope::Topic)
}

/// The row, if any, that a broker knows by this name.
pub(super) fn broker_row(name: &str) -> Option<&'static Setting> {
    TABLE.iter().find(|setting| setting.scope != Scope::Topic && setting.name == name)
}

/// The row, if any, that a topic knows by this name.
pub(super) fn topic_row(name: &str) -> Option<&'static Setting> {
    TABLE.iter().find(|setting| setting.topic_name == Some(name))
}

const INT_MAX: &str = "2147483647";
const LONG_MAX: &str = "9223372036854775807";
const HOUR_MS: i64 = 3_600_000;

settings! {
    /// This node's id.
    NODE_ID: i32 = fixed("node.id").default("1").at_least(0);
    /// An older name for `node.id`.
    BROKER_ID: i32 = fixed("broker.id").default("-1").at_least(-1);
    /// This node's rack. A partition's replicas are spread over racks.
    BROKER_RACK: Option<String> = fixed("broker.rack");
    /// The cluster's id. Unset, the first start draws one.
    CLUSTER_ID: Option<String> = fixed("klamm.cluster.id");
    /// Whether this node serves clients, votes in the quorum, or both.
    PROCESS_ROLES: Vec<String> = fixed("process.roles").default("broker,controller").one_of(&["broker", "controller"]);
    /// The controllers, as `ID@HOST:PORT`. With none, this node is the only one.
    CONTROLLER_QUORUM_VOTERS: Vec<String> = fixed("controller.quorum.voters").default("");
    /// The controllers, as `HOST:PORT`, in place of the voters. A controller lists them all.
    CONTROLLER_QUORUM_BOOTSTRAP_SERVERS: Vec<String> = fixed("controller.quorum.bootstrap.servers").default("");
    /// The data directory. Of several, only the first is used.
    LOG_DIRS: Option<Vec<String>> = fixed("log.dirs");
    /// The data directory, while `log.dirs` is unset.
    LOG_DIR: Vec<String> = fixed("log.dir").default("./klamm-data");
    /// `org.apache.kafka.metadata.authorizer.StandardAuthorizer` turns [ACLs](acls.md) on.
    AUTHORIZER_CLASS_NAME: Option<String> = fixed("authorizer.class.name").default("");
    /// The principals that no ACL binds, as in `User:alice;User:bob`.
    SUPER_USERS: Option<String> = fixed("super.users").hidden();
    /// Whether a resource that has no ACL is open to all, and not only to super users.
    ALLOW_EVERYONE_IF_NO_ACL_FOUND: bool = fixed("allow.everyone.if.no.acl.found").default("false").hidden();

    /// Where to listen, as `NAME://HOST:PORT`. An empty host means every interface, and port 0 a free port.
    LISTENERS: Vec<String> = fixed("listeners").default("PLAINTEXT://localhost:9092");
    /// What each listener's clients are told to connect to. Unset, it is the address that they reached.
    ADVERTISED_LISTENERS: Option<Vec<String>> = fixed("advertised.listeners");
    /// Each listener's protocol, as `NAME:PROTOCOL`.
    LISTENER_SECURITY_PROTOCOL_MAP: String = fixed("listener.security.protocol.map")
        .default("SASL_SSL:SASL_SSL,PLAINTEXT:PLAINTEXT,SSL:SSL,SASL_PLAINTEXT:SASL_PLAINTEXT");
    /// The listeners that belong to the controller. The first is opened, for the other nodes.
    CONTROLLER_LISTENER_NAMES: Vec<String> = fixed("controller.listener.names").default("");
    /// The listener from which followers fetch. Unset, it is the one named by the next setting, or else the first.
    INTER_BROKER_LISTENER_NAME: Option<String> = fixed("inter.broker.listener.name");
    /// The protocol of the listener from which followers fetch.
    SECURITY_INTER_BROKER_PROTOCOL: String = fixed("security.inter.broker.protocol").default("PLAINTEXT");
    /// A PKCS#12 or PEM file with the key and its certificates. See [TLS](tls.md).
    SSL_KEYSTORE_LOCATION: Option<String> = fixed("ssl.keystore.location").per_listener();
    /// The password of a PKCS#12 keystore.
    SSL_KEYSTORE_PASSWORD: Option<Password> = fixed("ssl.keystore.password").per_listener();
    /// The key itself, as PEM, in place of a file.
    SSL_KEYSTORE_KEY: Option<Password> = fixed("ssl.keystore.key").per_listener();
    /// That key's certificate and its issuers, as PEM.
    SSL_KEYSTORE_CERTIFICATE_CHAIN: Option<Password> = fixed("ssl.keystore.certificate.chain").per_listener();
    /// The password of an encrypted PEM key.
    SSL_KEY_PASSWORD: Option<Password> = fixed("ssl.key.password").per_listener();
    /// A PKCS#12 or PEM file with the certificates to trust.
    SSL_TRUSTSTORE_LOCATION: Option<String> = fixed("ssl.truststore.location").per_listener();
    /// The password of a PKCS#12 truststore.
    SSL_TRUSTSTORE_PASSWORD: Option<Password> = fixed("ssl.truststore.password").per_listener();
    /// The certificates to trust, as PEM, in place of a file.
    SSL_TRUSTSTORE_CERTIFICATES: Option<Password> = fixed("ssl.truststore.certificates").per_listener();
    /// Whether a client's certificate is `required`, `requested` or neither.
    SSL_CLIENT_AUTH: String = fixed("ssl.client.auth").default("none").per_listener();
    /// How the subject of a client's certificate becomes a user's name.
    SSL_PRINCIPAL_MAPPING_RULES: String = fixed("ssl.principal.mapping.rules").default("DEFAULT").per_listener();
    /// Empty, a node does not check the host name in another's certificate.
    SSL_ENDPOINT_IDENTIFICATION_ALGORITHM: String =
        fixed("ssl.endpoint.identification.algorithm").default("https").per_listener();
    /// The versions of TLS that are allowed.
    SSL_ENABLED_PROTOCOLS: Vec<String> = fixed("ssl.enabled.protocols").default("TLSv1.2,TLSv1.3").per_listener();
    /// With `TLSv1.2`, a node offers no newer version when it dials.
    SSL_PROTOCOL: String = fixed("ssl.protocol").default("TLSv1.3").per_listener();
    /// The cipher suites that are allowed, best first. Empty allows all of klamm's.
    SSL_CIPHER_SUITES: Vec<String> = fixed("ssl.cipher.suites").default("").per_listener();
    /// Where the HTTP port listens.
    HTTP_HOST: String = fixed("klamm.http.host").default("localhost");
    /// The HTTP port. Left at its default, it gives way to a free one when taken.
    HTTP_PORT: i32 = fixed("klamm.http.port").default("9404").between(0, 65535);
    /// More host names under which the console and the JSON routes answer.
    HTTP_ALLOWED_HOSTS: Vec<String> = fixed("klamm.http.allowed.hosts").default("");
    /// Whether `/metrics` stays open where the rest of the HTTP port needs credentials or rights.
    HTTP_OPEN_METRICS: bool = fixed("klamm.http.open.metrics").default("true");
    /// A second port for the same routes, with the TLS of a listener. 0 takes a free one, and logs it.
    HTTPS_PORT: Option<i32> = fixed("klamm.https.port").between(0, 65535);
    /// With more replicas than this in the process, a scrape gives only the busiest. It also bounds the topics, groups
    /// and committed offsets in a scrape.
    METRICS_MAX_PARTITIONS: i32 = fixed("klamm.metrics.max.partitions").default("10000").at_least(1);
    /// The producers that a node keeps figures for, and the clients whose telemetry it takes.
    METRICS_MAX_CLIENTS: i32 = fixed("klamm.metrics.max.clients").default("1000").at_least(1);
    /// Whether clients are asked for their own metrics (KIP-714).
    TELEMETRY: bool = fixed("klamm.telemetry").default("false").friendly("true");
    /// How often Java clients report the metrics that klamm asks for unbidden.
    TELEMETRY_INTERVAL_MS: i32 = fixed("klamm.telemetry.interval.ms").default("2000").between(100, HOUR_MS);
    /// The largest report of a client's metrics.
    TELEMETRY_MAX_BYTES: i32 = fixed("telemetry.max.bytes").default("1048576").at_least(1);

    /// What a listener with [SASL](sasl.md) offers, of PLAIN, SCRAM-SHA-256 and SCRAM-SHA-512. With `--user`, all three.
    SASL_ENABLED_MECHANISMS: Vec<String> = fixed("sasl.enabled.mechanisms").default("GSSAPI").per_listener();
    /// A listener's users and its login for other nodes. It counts only behind `listener.name.LISTENER.MECHANISM.`.
    SASL_JAAS_CONFIG: Option<Password> = fixed("sasl.jaas.config").per_listener();
    /// The mechanism with which a broker logs in to the others. Unset, it is an enabled one.
    SASL_MECHANISM_INTER_BROKER_PROTOCOL: String = fixed("sasl.mechanism.inter.broker.protocol").default("GSSAPI");
    /// The same for logging in to controllers.
    SASL_MECHANISM_CONTROLLER_PROTOCOL: String = fixed("sasl.mechanism.controller.protocol").default("GSSAPI");
    /// The largest frame before a client has authenticated.
    SASL_SERVER_MAX_RECEIVE_SIZE: i32 =
        fixed("sasl.server.max.receive.size").default("524288").friendly("16384").at_least(1).per_listener();
    /// How long a client waits to hear that it has failed to authenticate.
    CONNECTION_FAILED_AUTHENTICATION_DELAY_MS: i32 =
        fixed("connection.failed.authentication.delay.ms").default("100").at_least(0).per_listener();
    /// How long a SASL session lasts unless the client authenticates again; 0 means for ever.
    CONNECTIONS_MAX_REAUTH_MS: i64 = fixed("connections.max.reauth.ms").default("0").per_listener();
    /// The most SCRAM credentials in the cluster.
    MAX_SCRAM_CREDENTIALS: i32 = fixed("klamm.max.scram.credentials").default("100000").at_least(0);

    /// Whether faults can be injected. Unset, they can if every listener, HTTP too, is on loopback.
    FAULTS: Option<bool> = fixed("klamm.faults");
    /// What is added to each round trip between nodes from the start, as the fault `delay` does.
    LINK_DELAY_MS: i32 = fixed("klamm.faults.delay.ms").default("0").between(0, MAX_LINK_DELAY_MS);
    /// The release of Kafka whose API versions and feature levels are the most that clients are offered.
    KAFKA_VERSION: String = fixed("klamm.kafka.version").default("4.4").one_of(&["2.8", "3.9", "4.4"]);
    /// Which requests are logged with their replies: `all`, or those that meet [conditions](rules.md#tracing).
    TRACE: Vec<String> = fixed("klamm.trace").default("");

    /// The memory that a node's [limits](limits.md) follow from. Unset, it is what the process may use.
    MEMORY_BYTES: Option<i64> = fixed("klamm.memory.bytes").at_least(16 << 20);
    /// The largest request. A larger one closes its connection.
    SOCKET_REQUEST_MAX_BYTES: i32 = fixed("socket.request.max.bytes").default("104857600").at_least(1);
    /// Each connection's send buffer; -1 leaves it to the kernel.
    SOCKET_SEND_BUFFER_BYTES: i32 = fixed("socket.send.buffer.bytes").default("102400").friendly("-1").at_least(-1);
    /// Each connection's receive buffer; -1 leaves it to the kernel.
    SOCKET_RECEIVE_BUFFER_BYTES: i32 =
        fixed("socket.receive.buffer.bytes").default("102400").friendly("-1").at_least(-1);
    /// The [budget](limits.md#bytes-in-flight) for requests and replies, over all connections; -1 leaves it to klamm.
    QUEUED_MAX_REQUEST_BYTES: i64 = fixed("queued.max.request.bytes").default("-1");
    /// A connection that is idle for this long is closed; -1 means never.
    CONNECTIONS_MAX_IDLE_MS: i64 = fixed("connections.max.idle.ms").default("600000");
    /// The most connections at a time. Of several listeners, `inter.broker.listener.name` is exempt.
    MAX_CONNECTIONS: i32 = dynamic("max.connections").default(INT_MAX).at_least(0);
    /// The most connections from one address.
    MAX_CONNECTIONS_PER_IP: i32 = dynamic("max.connections.per.ip").default(INT_MAX).at_least(0);
    /// Addresses with a limit of their own. Of host names, only `localhost` matches.
    MAX_CONNECTIONS_PER_IP_OVERRIDES: String =
        dynamic("max.connections.per.ip.overrides").default("").check(Check::ConnectionCounts);
    /// The most that a producer's batch may decompress to.
    MAX_DECOMPRESSED_BATCH_BYTES: i32 = fixed("klamm.max.decompressed.batch.bytes").default("134217728").at_least(1);
    /// The most record bytes in one Fetch reply, a first larger batch aside.
    FETCH_MAX_BYTES: i32 = fixed("fetch.max.bytes").default("57671680").at_least(1024);
    /// The windows over which a client's rate is measured for its quota.
    QUOTA_WINDOW_NUM: i32 = fixed("quota.window.num").default("11").at_least(1);
    /// The length of each.
    QUOTA_WINDOW_SIZE_SECONDS: i32 = fixed("quota.window.size.seconds").default("1").at_least(1);
    /// The most fetch sessions kept.
    MAX_INCREMENTAL_FETCH_SESSION_CACHE_SLOTS: i32 =
        fixed("max.incremental.fetch.session.cache.slots").default("1000").at_least(0);
    /// The most partitions in one page of DescribeTopicPartitions.
    MAX_REQUEST_PARTITION_SIZE_LIMIT: i32 = fixed("max.request.partition.size.limit").default("2000").at_least(1);

    /// A broker that is silent for this long is fenced. One whose process has ended is fenced at once.
    BROKER_SESSION_TIMEOUT_MS: i32 = fixed("broker.session.timeout.ms").default("9000").friendly("3000").at_least(100);
    /// An active controller that is silent for this long, or for 300 ms if that is more, is replaced.
    CONTROLLER_QUORUM_FETCH_TIMEOUT_MS: i32 =
        fixed("controller.quorum.fetch.timeout.ms").default("2000").friendly("300").at_least(0);
    /// Whether a broker that is told to stop first hands its partitions over.
    CONTROLLED_SHUTDOWN_ENABLE: bool = fixed("controlled.shutdown.enable").default("true");
    /// Whether leadership returns to each partition's first replica.
    AUTO_LEADER_REBALANCE_ENABLE: bool = fixed("auto.leader.rebalance.enable").default("true");
    /// How often it does.
    LEADER_IMBALANCE_CHECK_INTERVAL_SECONDS: i64 =
        fixed("leader.imbalance.check.interval.seconds").default("300").between(1, i32::MAX as i64);
    /// A follower that has been behind for this long leaves the ISR.
    REPLICA_LAG_TIME_MAX_MS: i64 = fixed("replica.lag.time.max.ms").default("30000").between(1, i32::MAX as i64);
    /// The connections over which a follower fetches from each leader.
    NUM_REPLICA_FETCHERS: i32 = fixed("num.replica.fetchers").default("1").between(1, 1024);
    /// How long a follower's fetch may wait at the leader.
    REPLICA_FETCH_WAIT_MAX_MS: i32 = fixed("replica.fetch.wait.max.ms").default("500").at_least(0);
    /// The bytes that a follower's fetch waits for.
    REPLICA_FETCH_MIN_BYTES: i32 = fixed("replica.fetch.min.bytes").default("1").at_least(1);
    /// The most bytes of one partition in a follower's fetch, a first larger batch aside.
    REPLICA_FETCH_MAX_BYTES: i32 = fixed("replica.fetch.max.bytes").default("1048576").at_least(0);
    /// The most bytes in a follower's fetch, a first larger batch aside.
    REPLICA_FETCH_RESPONSE_MAX_BYTES: i32 = fixed("replica.fetch.response.max.bytes").default("10485760").at_least(0);
    /// The longest pause of a follower after a failure. It starts at a few milliseconds, and doubles.
    REPLICA_FETCH_BACKOFF_MS: i32 = fixed("replica.fetch.backoff.ms").default("1000").at_least(1);
    /// A follower connects again when its leader has not answered for this long.
    REPLICA_SOCKET_TIMEOUT_MS: i32 = fixed("replica.socket.timeout.ms").default("30000").at_least(1);

    /// Partitions of a topic that is created without a count.
    NUM_PARTITIONS: i32 = fixed("num.partitions").default("1").at_least(1);
    /// Replicas of a topic that is created without a count.
    DEFAULT_REPLICATION_FACTOR: i32 = fixed("default.replication.factor").default("1").between(1, i16::MAX as i64);
    /// A topic that asks for more replicas gets this many, so that applications made for three brokers run on one.
    MAX_REPLICATION_FACTOR: Option<i16> = fixed("klamm.max.replication.factor").at_least(1);
    /// Whether a client that asks for an unknown topic may have it created.
    AUTO_CREATE_TOPICS_ENABLE: bool = fixed("auto.create.topics.enable").default("true");
    /// Whether topics can be deleted.
    DELETE_TOPIC_ENABLE: bool = fixed("delete.topic.enable").default("true");
    /// The most partitions in the cluster.
    MAX_PARTITIONS: i32 = fixed("klamm.max.partitions").default("2000000").at_least(1);

    /// A log moves out of the shared files, into its own, between half this size and this size; 0 turns sharing off.
    LOG_SHARED_BYTES: i32 = fixed("klamm.log.shared.bytes").default("65536").between(0, 1 << 20);
    /// How often retention is applied.
    LOG_RETENTION_CHECK_INTERVAL_MS: i64 = fixed("log.retention.check.interval.ms").default("300000").at_least(1);
    /// Whether logs are compacted. Without it `__consumer_offsets` grows with each commit.
    LOG_CLEANER_ENABLE: bool = fixed("log.cleaner.enable").default("true");
    /// The pause between two rounds of compaction.
    LOG_CLEANER_BACKOFF_MS: i64 = dynamic("log.cleaner.backoff.ms").default("15000").at_least(0);
    /// The most memory that compaction takes for keys, at 36 to 72 bytes each. More keys take more passes.
    LOG_CLEANER_DEDUPE_BUFFER_SIZE: i64 = dynamic("log.cleaner.dedupe.buffer.size").default("134217728");
    /// How long a partition remembers an idle producer.
    PRODUCER_ID_EXPIRATION_MS: i32 = fixed("producer.id.expiration.ms").default("86400000").at_least(1);
    /// Stands in for `log.retention.ms`.
    LOG_RETENTION_MINUTES: Option<i32> = fixed("log.retention.minutes").or(&LOG_RETENTION_HOURS, 60);
    /// Stands in for `log.retention.minutes`.
    LOG_RETENTION_HOURS: i32 = fixed("log.retention.hours").default("168");
    /// Stands in for `log.roll.ms`.
    LOG_ROLL_HOURS: i32 = fixed("log.roll.hours").default("168").at_least(1);
    /// Stands in for `log.roll.jitter.ms`.
    LOG_ROLL_JITTER_HOURS: i32 = fixed("log.roll.jitter.hours").default("0").at_least(0);
    /// Stands in for `log.flush.interval.ms`.
    LOG_FLUSH_SCHEDULER_INTERVAL_MS: i64 = fixed("log.flush.scheduler.interval.ms").default(LONG_MAX).at_least(0);

    /// Partitions of `__consumer_offsets`, when it is created.
    OFFSETS_TOPIC_NUM_PARTITIONS: i32 = fixed("offsets.topic.num.partitions").default("50").at_least(1);
    /// Replicas of `__consumer_offsets`. Unset, it is the number of nodes, up to 3.
    OFFSETS_TOPIC_REPLICATION_FACTOR: i16 = fixed("offsets.topic.replication.factor").default("1").at_least(1);
    /// The segment size of `__consumer_offsets`, when it is created.
    OFFSETS_TOPIC_SEGMENT_BYTES: i32 = fixed("offsets.topic.segment.bytes").default("104857600").at_least(1 << 20);
    /// How long committed offsets outlive their group's last member.
    OFFSETS_RETENTION_MINUTES: i32 = fixed("offsets.retention.minutes").default("10080").at_least(1);
    /// How often committed offsets are checked for expiry.
    OFFSETS_RETENTION_CHECK_INTERVAL_MS: i64 =
        fixed("offsets.retention.check.interval.ms").default("600000").at_least(1);
    /// How long the coordinator waits for one of its writes.
    OFFSETS_COMMIT_TIMEOUT_MS: i32 = fixed("offsets.commit.timeout.ms").default("5000").at_least(1);
    /// The longest metadata string beside a committed offset.
    OFFSET_METADATA_MAX_BYTES: i32 = fixed("offset.metadata.max.bytes").default("4096").at_least(0);
    /// How long a new group waits for more members before its first assignment.
    GROUP_INITIAL_REBALANCE_DELAY_MS: i32 =
        fixed("group.initial.rebalance.delay.ms").default("3000").friendly("0").at_least(0);
    /// The shortest session timeout that a member may ask for.
    GROUP_MIN_SESSION_TIMEOUT_MS: i32 = fixed("group.min.session.timeout.ms").default("6000").at_least(0);
    /// The longest session timeout that a member may ask for.
    GROUP_MAX_SESSION_TIMEOUT_MS: i32 = fixed("group.max.session.timeout.ms").default("1800000").at_least(0);
    /// The most members in a classic group.
    GROUP_MAX_SIZE: i32 = fixed("group.max.size").default(INT_MAX).at_least(1);
    /// How often members under the consumer protocol send heartbeats, and so how soon they hear of a change.
    CONSUMER_HEARTBEAT_INTERVAL_MS: i32 =
        fixed("group.consumer.heartbeat.interval.ms").default("5000").friendly("250").at_least(1);
    /// How long such a member may be silent before it is removed.
    CONSUMER_SESSION_TIMEOUT_MS: i32 = fixed("group.consumer.session.timeout.ms").default("45000").at_least(1);
    /// The least time between two assignments of such a group.
    CONSUMER_ASSIGNMENT_INTERVAL_MS: i32 =
        dynamic("group.consumer.assignment.interval.ms").default("1000").friendly("0").at_least(0);
    /// The assignors that such members may ask for, of `uniform` and `range`. The first is the default.
    CONSUMER_ASSIGNORS: Vec<String> = fixed("group.consumer.assignors").default("uniform,range");
    /// The most members in such a group.
    CONSUMER_MAX_SIZE: i32 = fixed("group.consumer.max.size").default(INT_MAX).at_least(1);
    /// Memory for a node's groups, members and offsets. An offset counts about 150 bytes. New groups get three quarters.
    MAX_GROUP_BYTES: i64 = fixed("klamm.max.group.bytes").default("2147483648").at_least(1);

    /// Partitions of `__transaction_state`, when it is created.
    TRANSACTION_STATE_LOG_NUM_PARTITIONS: i32 = fixed("transaction.state.log.num.partitions").default("50").at_least(1);
    /// Replicas of `__transaction_state`. Unset, it is the number of nodes, up to 3.
    TRANSACTION_STATE_LOG_REPLICATION_FACTOR: i16 =
        fixed("transaction.state.log.replication.factor").default("1").at_least(1);
    /// The `min.insync.replicas` of `__transaction_state`, when it is created.
    TRANSACTION_STATE_LOG_MIN_ISR: i32 = fixed("transaction.state.log.min.isr").default("2").at_least(1);
    /// The segment size of `__transaction_state`, when it is created.
    TRANSACTION_STATE_LOG_SEGMENT_BYTES: i32 =
        fixed("transaction.state.log.segment.bytes").default("104857600").at_least(1);
    /// The longest time-out that a producer may ask for its transactions.
    TRANSACTION_MAX_TIMEOUT_MS: i32 = fixed("transaction.max.timeout.ms").default("900000").at_least(1);
    /// How often transactions are checked for their time-out.
    TRANSACTION_ABORT_INTERVAL_MS: i32 =
        fixed("transaction.abort.timed.out.transaction.cleanup.interval.ms").default("10000").at_least(1);
    /// How long a transactional id outlives its last transaction.
    TRANSACTIONAL_ID_EXPIRATION_MS: i32 = fixed("transactional.id.expiration.ms").default("604800000").at_least(1);
    /// How often transactional ids are checked for expiry.
    TRANSACTION_EXPIRY_INTERVAL_MS: i32 =
        fixed("transaction.remove.expired.transaction.cleanup.interval.ms").default("3600000").at_least(1);
    /// Whether a write under the old transaction protocol is checked with its coordinator. Without that, one can hang.
    TRANSACTION_PARTITION_VERIFICATION_ENABLE: bool =
        dynamic("transaction.partition.verification.enable").default("true");
    /// The pause before a write tries again to join a transaction, while the producer's last one is still ending.
    ADD_PARTITIONS_RETRY_BACKOFF_MS: i32 = fixed("add.partitions.to.txn.retry.backoff.ms").default("20").at_least(1);
    /// For how long it tries.
    ADD_PARTITIONS_RETRY_BACKOFF_MAX_MS: i32 =
        fixed("add.partitions.to.txn.retry.backoff.max.ms").default("100").at_least(0);
    /// Memory for a node's transactional ids. One counts about 500 bytes, and each of its partitions 16.
    MAX_TRANSACTION_BYTES: i64 = fixed("klamm.max.transaction.bytes").default("1073741824").at_least(1);

    /// With `delete`, retention removes old records. With `compact`, records need keys, and the last of each key is kept.
    CLEANUP_POLICY: Vec<String> =
        topic("cleanup.policy", "log.cleanup.policy").default("delete").one_of(&["compact", "delete"]);
    /// The age at which records are removed; -1 means never.
    RETENTION_MS: i64 = topic("retention.ms", "log.retention.ms").or(&LOG_RETENTION_MINUTES, 60_000).at_least(-1);
    /// The size past which a partition's oldest records are removed; -1 means none.
    RETENTION_BYTES: i64 = topic("retention.bytes", "log.retention.bytes").default("-1");
    /// The size at which a new segment starts, and so also the largest batch.
    SEGMENT_BYTES: i32 = topic("segment.bytes", "log.segment.bytes").default("1073741824").at_least(1 << 20);
    /// Replaces `segment.bytes` and may be smaller, for tests.
    INTERNAL_SEGMENT_BYTES: Option<i32> = topic_only("internal.segment.bytes").at_least(1).hidden();
    /// The age at which a new segment starts.
    SEGMENT_MS: i64 = topic("segment.ms", "log.roll.ms").or(&LOG_ROLL_HOURS, HOUR_MS).at_least(1);
    /// Up to this much is taken off `segment.ms`, so that segments do not all roll at once.
    SEGMENT_JITTER_MS: i64 =
        topic("segment.jitter.ms", "log.roll.jitter.ms").or(&LOG_ROLL_JITTER_HOURS, HOUR_MS).at_least(0);
    /// The size of a segment's index at which a new segment starts.
    SEGMENT_INDEX_BYTES: i32 = topic("segment.index.bytes", "log.index.size.max.bytes").default("10485760").at_least(4);
    /// Bytes of records between two index entries.
    INDEX_INTERVAL_BYTES: i32 = topic("index.interval.bytes", "log.index.interval.bytes").default("4096").at_least(0);
    /// A log is synced to disk after this many records. At 1, a record is synced before it is acknowledged.
    FLUSH_MESSAGES: i64 = topic("flush.messages", "log.flush.interval.messages").default(LONG_MAX).at_least(1);
    /// A log is synced to disk this long after a write.
    FLUSH_MS: i64 = topic("flush.ms", "log.flush.interval.ms").or(&LOG_FLUSH_SCHEDULER_INTERVAL_MS, 1).at_least(0);
    /// The largest batch, as it is sent.
    MAX_MESSAGE_BYTES: i32 = topic("max.message.bytes", "message.max.bytes").default("1048588").at_least(0);
    /// The largest record of a compressed batch, once decompressed.
    MAX_DECOMPRESSED_MESSAGE_BYTES: i32 = topic("max.decompressed.message.bytes", "max.decompressed.message.bytes")
        .default("2147483639")
        .between(1, 2_147_483_639);
    /// Whether records keep the producer's timestamp or get the broker's.
    MESSAGE_TIMESTAMP_TYPE: String = topic("message.timestamp.type", "log.message.timestamp.type")
        .default("CreateTime")
        .one_of(&["CreateTime", "LogAppendTime"]);
    /// How far a producer's timestamp may lie behind the broker's clock.
    MESSAGE_TIMESTAMP_BEFORE_MAX_MS: i64 =
        topic("message.timestamp.before.max.ms", "log.message.timestamp.before.max.ms").default(LONG_MAX).at_least(0);
    /// How far a producer's timestamp may lie ahead of the broker's clock.
    MESSAGE_TIMESTAMP_AFTER_MAX_MS: i64 =
        topic("message.timestamp.after.max.ms", "log.message.timestamp.after.max.ms").default("3600000").at_least(0);
    /// The in-sync replicas that a write with `acks=all` needs, capped at the partition's replica count.
    MIN_INSYNC_REPLICAS: i32 = topic("min.insync.replicas", "min.insync.replicas").default("1").at_least(1);
    /// The codec that batches are stored in; `producer` keeps theirs.
    COMPRESSION_TYPE: String = topic("compression.type", "compression.type")
        .default("producer")
        .one_of(&["uncompressed", "zstd", "lz4", "snappy", "gzip", "producer"]);
    /// The level at which the broker compresses with gzip.
    COMPRESSION_GZIP_LEVEL: i32 =
        topic("compression.gzip.level", "compression.gzip.level").default("-1").check(Check::GzipLevel);
    /// The level at which the broker compresses with lz4.
    COMPRESSION_LZ4_LEVEL: i32 = topic("compression.lz4.level", "compression.lz4.level").default("9").between(1, 17);
    /// The level at which the broker compresses with zstd.
    COMPRESSION_ZSTD_LEVEL: i32 =
        topic("compression.zstd.level", "compression.zstd.level").default("3").between(-131_072, 22);

    /// How long compaction keeps a tombstone.
    DELETE_RETENTION_MS: i64 =
        topic("delete.retention.ms", "log.cleaner.delete.retention.ms").default("86400000").at_least(0);
    /// The share of new bytes above which a log is compacted.
    MIN_CLEANABLE_DIRTY_RATIO: f64 =
        topic("min.cleanable.dirty.ratio", "log.cleaner.min.cleanable.ratio").default("0.5").between(0, 1);
    /// How long a record is safe from compaction.
    MIN_COMPACTION_LAG_MS: i64 =
        topic("min.compaction.lag.ms", "log.cleaner.min.compaction.lag.ms").default("0").at_least(0);
    /// How long a record may wait for compaction.
    MAX_COMPACTION_LAG_MS: i64 =
        topic("max.compaction.lag.ms", "log.cleaner.max.compaction.lag.ms").default(LONG_MAX).at_least(1);
    /// Whether a replica that is out of sync may become leader.
    UNCLEAN_LEADER_ELECTION_ENABLE: bool =
        topic("unclean.leader.election.enable", "unclean.leader.election.enable").default("false");
    /// The replicas whose replication is throttled at the leader.
    LEADER_REPLICATION_THROTTLED_REPLICAS: Vec<String> =
        topic_only("leader.replication.throttled.replicas").default("").check(Check::ThrottledReplicas).inert();
    /// The replicas whose replication is throttled at the follower.
    FOLLOWER_REPLICATION_THROTTLED_REPLICAS: Vec<String> =
        topic_only("follower.replication.throttled.replicas").default("").check(Check::ThrottledReplicas).inert();
    /// How long a removed segment's file lingers.
    FILE_DELETE_DELAY_MS: i64 =
        topic("file.delete.delay.ms", "log.segment.delete.delay.ms").default("60000").at_least(0).inert();
    /// Whether a new segment takes its whole size at once.
    PREALLOCATE: bool = topic("preallocate", "log.preallocate").default("false").inert();
    /// Whether share groups may use the topic for dead letters.
    ERRORS_DEADLETTERQUEUE_GROUP_ENABLE: bool =
        topic_only("errors.deadletterqueue.group.enable").default("false").inert();
    /// Must be false: klamm has no tiered storage.
    REMOTE_STORAGE_ENABLE: bool = topic_only("remote.storage.enable").default("false");
    /// Belongs to tiered storage.
    LOCAL_RETENTION_BYTES: i64 =
        topic("local.retention.bytes", "log.local.retention.bytes").default("-2").at_least(-2).inert();
    /// Belongs to tiered storage.
    LOCAL_RETENTION_MS: i64 = topic("local.retention.ms", "log.local.retention.ms").default("-2").at_least(-2).inert();
    /// Belongs to tiered storage.
    REMOTE_COPY_LAG_BYTES: i64 =
        topic("remote.copy.lag.bytes", "log.remote.copy.lag.bytes").default("-1").at_least(-1).inert();
    /// Belongs to tiered storage.
    REMOTE_COPY_LAG_MS: i64 = topic("remote.copy.lag.ms", "log.remote.copy.lag.ms").default("0").at_least(-1).inert();
    /// Belongs to tiered storage.
    REMOTE_LOG_COPY_DISABLE: bool = topic_only("remote.log.copy.disable").default("false").inert();
    /// Belongs to tiered storage.
    REMOTE_LOG_DELETE_ON_DISABLE: bool = topic_only("remote.log.delete.on.disable").default("false").inert();
}
