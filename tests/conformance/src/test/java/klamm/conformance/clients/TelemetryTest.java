package klamm.conformance.clients;

import static klamm.conformance.harness.Checks.askUntil;
import static klamm.conformance.harness.Checks.assertContains;
import static klamm.conformance.harness.Checks.assertError;
import static klamm.conformance.harness.Checks.eventually;
import static klamm.conformance.harness.Checks.unique;
import static klamm.conformance.harness.Flavor.either;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertNotEquals;

import java.nio.ByteBuffer;
import java.util.List;
import java.util.Set;
import klamm.conformance.harness.BrokerProcess;
import klamm.conformance.harness.OwnBrokerTest;
import klamm.conformance.harness.Settings;
import org.apache.kafka.clients.admin.AlterConfigOp.OpType;
import org.apache.kafka.common.Uuid;
import org.apache.kafka.common.config.ConfigResource;
import org.apache.kafka.common.message.GetTelemetrySubscriptionsRequestData;
import org.apache.kafka.common.message.GetTelemetrySubscriptionsResponseData;
import org.apache.kafka.common.message.PushTelemetryRequestData;
import org.apache.kafka.common.message.PushTelemetryResponseData;
import org.apache.kafka.common.protocol.Errors;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Client telemetry (KIP-714): subscriptions, and the pace and order that clients are held to. */
class TelemetryTest extends OwnBrokerTest {
    @Override
    protected BrokerProcess launch() throws Exception {
        String on = either("metric.reporters=" + TelemetrySink.class.getName(), "klamm.telemetry=true");
        return BrokerProcess.strict("telemetry", on, "telemetry.max.bytes=100");
    }

    private GetTelemetrySubscriptionsResponseData ask(Uuid instance) {
        return wire.call(new GetTelemetrySubscriptionsRequestData().setClientInstanceId(instance));
    }

    private static PushTelemetryRequestData report(GetTelemetrySubscriptionsResponseData terms) {
        return new PushTelemetryRequestData().setClientInstanceId(terms.clientInstanceId())
            .setSubscriptionId(terms.subscriptionId()).setMetrics(ByteBuffer.allocate(0));
    }

    private short push(PushTelemetryRequestData report) {
        return wire.<PushTelemetryResponseData>call(report).errorCode();
    }

    private String tool(String arguments) throws Exception {
        return Tool.CLIENT_METRICS.run("", List.of(("--bootstrap-server " + address() + " " + arguments).split(" ")));
    }

    @Test
    void aClientThatNoSubscriptionCoversGetsAnIdAndIsAskedForNothing() {
        GetTelemetrySubscriptionsResponseData terms = ask(Uuid.ZERO_UUID);
        assertError(Errors.NONE, terms.errorCode());
        assertNotEquals(Uuid.ZERO_UUID, terms.clientInstanceId());
        assertEquals(List.of(), terms.requestedMetrics());
        assertEquals(List.of(300_000, 100), List.of(terms.pushIntervalMs(), terms.telemetryMaxBytes()));
        assertEquals(either(true, false), terms.deltaTemporality());
    }

    @Test
    void aClientMayComeOnceInAnIntervalAndOnceMoreAsItCloses() {
        GetTelemetrySubscriptionsResponseData terms = ask(Uuid.ZERO_UUID);
        assertError(Errors.NONE, push(report(terms)));
        assertError(Errors.THROTTLING_QUOTA_EXCEEDED, push(report(terms)));
        assertError(Errors.THROTTLING_QUOTA_EXCEEDED, ask(terms.clientInstanceId()).errorCode());
        assertError(Errors.NONE, push(report(terms).setTerminating(true)));
        assertError(Errors.INVALID_REQUEST, push(report(terms).setTerminating(true)));
    }

    @Test
    void aPushThatBreaksItsTermsIsRefused() {
        assertError(Errors.INVALID_REQUEST, push(report(ask(Uuid.ZERO_UUID)).setClientInstanceId(Uuid.ZERO_UUID)));
        assertError(Errors.TELEMETRY_TOO_LARGE, push(report(ask(Uuid.ZERO_UUID)).setMetrics(ByteBuffer.allocate(101))));
        assertError(Errors.UNSUPPORTED_COMPRESSION_TYPE,
            push(report(ask(Uuid.ZERO_UUID)).setCompressionType((byte) 9)));
        GetTelemetrySubscriptionsResponseData terms = ask(Uuid.ZERO_UUID);
        assertError(Errors.UNKNOWN_SUBSCRIPTION_ID, push(report(terms).setSubscriptionId(terms.subscriptionId() + 1)));
        assertError(Errors.NONE, ask(terms.clientInstanceId()).errorCode());
    }

    @Test
    void theToolsSubscriptionsAddUpForTheClientsThatTheyMatchAndOutliveARestart() throws Exception {
        tool("--alter --name first --metrics a.,b. --interval 60000 --match client_id=billing-.*");
        tool("--alter --name second --metrics c. --interval 90000 --match client_id=.*-1");
        broker.restart();
        wire = connect().clientId("billing-1");
        GetTelemetrySubscriptionsResponseData terms =
            askUntil(() -> ask(Uuid.ZERO_UUID), answer -> answer.requestedMetrics().size() == 3);
        assertEquals(Set.of("a.", "b.", "c."), Set.copyOf(terms.requestedMetrics()));
        assertEquals(60_000, terms.pushIntervalMs());
        assertContains(tool("--list"), "second");
        assertContains(tool("--describe --name first"), "interval.ms=60000");

        tool("--delete --name first");
        eventually(() -> assertEquals(List.of("c."), ask(Uuid.ZERO_UUID).requestedMetrics()));
        assertError(Errors.UNKNOWN_SUBSCRIPTION_ID, push(report(terms)));
        assertFalse(tool("--list").contains("first"));
        wire.clientId("billing-10");
        assertEquals(List.of(), ask(Uuid.ZERO_UUID).requestedMetrics());
    }

    @ParameterizedTest
    @CsvSource({
        "interval.ms, 99, INVALID_REQUEST", "interval.ms, 3600001, INVALID_REQUEST", "interval.ms, x, INVALID_CONFIG",
        "match, client_id, INVALID_CONFIG", "match, colour=red, INVALID_CONFIG", "match, client_id=(, INVALID_CONFIG",
        "unknown, 1, INVALID_REQUEST"})
    void aBadSubscriptionIsRefused(String key, String value, Errors expected) {
        Settings subscription = new Settings(wire, ConfigResource.Type.CLIENT_METRICS, unique("bad"));
        assertError(expected, subscription.alter(OpType.SET, key, value));
    }
}
