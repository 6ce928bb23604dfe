package klamm.conformance.applications;

import java.time.Duration;
import java.util.Map;
import org.apache.kafka.common.serialization.Serdes;
import org.apache.kafka.streams.KafkaStreams;
import org.apache.kafka.streams.KeyValue;
import org.apache.kafka.streams.StreamsBuilder;
import org.apache.kafka.streams.StreamsConfig;
import org.apache.kafka.streams.Topology;
import org.apache.kafka.streams.kstream.JoinWindows;
import org.apache.kafka.streams.kstream.KStream;
import org.apache.kafka.streams.kstream.Materialized;
import org.apache.kafka.streams.kstream.StreamJoined;
import org.apache.kafka.streams.kstream.TimeWindows;
import org.apache.kafka.streams.state.BuiltInDslStoreSuppliers;

/** A Kafka Streams application: joins orders to their payments, and counts them by customer and window. */
public final class PaidOrders {
    /** Keyed by order, with the customer as the value. */
    static final String ORDERS = "orders";
    /** Keyed by order. */
    static final String PAYMENTS = "payments";
    /** Keyed by "customer@start of window", with a record for each change of the count. */
    static final String COUNTS = "counts";
    static final Duration WINDOW = Duration.ofSeconds(1);

    /** So long that no record is late, in whatever order the partitions are read. */
    private static final Duration GRACE = Duration.ofHours(1);

    private PaidOrders() {
    }

    /** Takes the bootstrap servers and a state directory. */
    public static void main(String[] arguments) {
        KafkaStreams streams = new KafkaStreams(topology(), new StreamsConfig(Map.ofEntries(
            Map.entry("bootstrap.servers", arguments[0]),
            Map.entry("state.dir", arguments[1]),
            Map.entry("application.id", "paid-orders"),
            Map.entry("processing.guarantee", "exactly_once_v2"),
            Map.entry("replication.factor", 3),
            Map.entry("topic.min.insync.replicas", "2"),
            Map.entry("default.key.serde", Serdes.StringSerde.class),
            Map.entry("default.value.serde", Serdes.StringSerde.class),
            // The cache would fold updates together, and so hide a repeated one.
            Map.entry("statestore.cache.max.bytes", 0),
            // Five times the default, so that a kill more often finds a transaction open than between two.
            Map.entry("commit.interval.ms", 500),
            Map.entry("repartition.purge.interval.ms", 1000),
            // A successor then waits for no session, only for the transaction that its predecessor left open.
            Map.entry("group.instance.id", "only"))));
        streams.start();
    }

    private static Topology topology() {
        StreamsBuilder builder = new StreamsBuilder();
        KStream<String, String> orders = builder.stream(ORDERS);
        KStream<String, String> payments = builder.stream(PAYMENTS);
        orders
            .join(payments, (customer, payment) -> customer, JoinWindows.ofTimeDifferenceAndGrace(WINDOW, GRACE),
                StreamJoined.with(BuiltInDslStoreSuppliers.IN_MEMORY))
            .groupBy((order, customer) -> customer)
            .windowedBy(TimeWindows.ofSizeAndGrace(WINDOW, GRACE))
            .count(Materialized.as(Materialized.StoreType.IN_MEMORY))
            .toStream()
            .map((key, count) -> KeyValue.pair(key.key() + "@" + key.window().start(), count.toString()))
            .to(COUNTS);
        return builder.build();
    }
}
