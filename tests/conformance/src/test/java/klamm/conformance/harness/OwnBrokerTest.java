package klamm.conformance.harness;

import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.TestInstance;

/** For tests that restart a broker or need other settings. They run one at a time, on a broker for their class. */
@Tag("one-node")
@TestInstance(TestInstance.Lifecycle.PER_CLASS)
public abstract class OwnBrokerTest extends BrokerTest {
    protected BrokerProcess broker;

    protected abstract BrokerProcess launch() throws Exception;

    @Override
    protected final Address address() {
        return broker.address();
    }

    @BeforeAll
    protected final void startBroker() throws Exception {
        broker = launch();
    }

    @AfterAll
    protected final void discardBroker() {
        if (broker != null) {
            broker.discard();
        }
    }
}
