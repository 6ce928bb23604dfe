package klamm.conformance.harness;

import static klamm.conformance.harness.Checks.askUntil;
import static klamm.conformance.harness.Checks.assertError;

import org.apache.kafka.common.message.InitProducerIdRequestData;
import org.apache.kafka.common.message.InitProducerIdResponseData;
import org.apache.kafka.common.protocol.ApiKeys;
import org.apache.kafka.common.protocol.Errors;

/** InitProducerId for a producer that is idempotent but not transactional. */
public final class ProducerIds {
    private ProducerIds() {
    }

    public static InitProducerIdRequestData request() {
        return new InitProducerIdRequestData().setTransactionalId(null).setTransactionTimeoutMs(Integer.MAX_VALUE);
    }

    /** Asks again while the broker is still getting a block of ids from the controller. */
    public static InitProducerIdResponseData init(Connection wire, InitProducerIdRequestData request, int version) {
        return askUntil(() -> wire.call(request, version),
            reply -> reply.errorCode() != Errors.COORDINATOR_LOAD_IN_PROGRESS.code());
    }

    public static long next(Connection wire) {
        InitProducerIdResponseData reply = init(wire, request(), Connection.latest(ApiKeys.INIT_PRODUCER_ID));
        assertError(Errors.NONE, reply.errorCode());
        return reply.producerId();
    }
}
