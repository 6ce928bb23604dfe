package klamm.conformance.acls;

import static klamm.conformance.harness.Checks.only;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.util.concurrent.atomic.AtomicInteger;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import klamm.conformance.harness.Address;
import klamm.conformance.harness.Cluster;

/** The broker with an authorizer that this package shares. Anonymous clients are super users, as its node must be. */
final class GuardedBroker {
    static final String PASSWORD = "secret";
    static final String SUPER_USER = "root";
    /** Asks for SASL PLAIN. */
    static final Address SECURED;
    static final Address OPEN;

    private static final int USERS = 500;
    private static final AtomicInteger NEXT_USER = new AtomicInteger();

    static {
        String users = Stream.concat(Stream.of(SUPER_USER), IntStream.range(0, USERS).mapToObj(index -> "u" + index))
            .map(name -> " user_%s=\"%s\"".formatted(name, PASSWORD)).collect(Collectors.joining());
        try {
            SECURED = only(Cluster.freeAddresses(1));
            OPEN = Cluster.start("acls", 1, "listeners+=SECURED://" + SECURED,
                "listener.security.protocol.map=PLAINTEXT:PLAINTEXT,CONTROLLER:PLAINTEXT,SECURED:SASL_PLAINTEXT",
                "sasl.enabled.mechanisms=PLAIN", "listener.name.secured.plain.sasl.jaas.config="
                    + "org.apache.kafka.common.security.plain.PlainLoginModule required" + users + ";",
                "authorizer.class.name=org.apache.kafka.metadata.authorizer.StandardAuthorizer",
                "super.users=User:ANONYMOUS;User:" + SUPER_USER, "group.initial.rebalance.delay.ms=0",
                "group.consumer.assignment.interval.ms=0", "offsets.topic.num.partitions=1",
                "transaction.state.log.num.partitions=1").node(1).address();
        } catch (Exception cause) {
            throw new IllegalStateException(cause);
        }
    }

    private GuardedBroker() {
    }

    /** One that no other test has. */
    static String newUser() {
        int index = NEXT_USER.getAndIncrement();
        assertTrue(index < USERS, "the broker needs more users");
        return "u" + index;
    }
}
