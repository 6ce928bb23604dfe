package klamm.conformance.quotas;

import static klamm.conformance.harness.Checks.assertError;
import static klamm.conformance.harness.Checks.eventually;
import static klamm.conformance.harness.Checks.only;
import static klamm.conformance.harness.Checks.unique;
import static klamm.conformance.harness.Flavor.either;
import static klamm.conformance.quotas.Quotas.FETCH;
import static klamm.conformance.quotas.Quotas.PRODUCE;
import static klamm.conformance.quotas.Quotas.alter;
import static klamm.conformance.quotas.Quotas.entry;
import static klamm.conformance.quotas.Quotas.remove;
import static klamm.conformance.quotas.Quotas.request;
import static klamm.conformance.quotas.Quotas.set;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertNull;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Collectors;
import klamm.conformance.harness.BrokerTest;
import klamm.conformance.harness.EveryVersion;
import org.apache.kafka.common.message.AlterClientQuotasResponseData;
import org.apache.kafka.common.message.DescribeClientQuotasRequestData;
import org.apache.kafka.common.message.DescribeClientQuotasRequestData.ComponentData;
import org.apache.kafka.common.message.DescribeClientQuotasResponseData;
import org.apache.kafka.common.message.DescribeClientQuotasResponseData.ValueData;
import org.apache.kafka.common.protocol.ApiKeys;
import org.apache.kafka.common.protocol.Errors;
import org.junit.jupiter.api.Test;

/** Setting and finding quotas. Each names a user or client id of its own, so no other test is throttled. */
class QuotaAdminTest extends BrokerTest {
    private static final int EXACT = 0;
    private static final int DEFAULT = 1;
    private static final int ANY = 2;

    private final String name = unique("quota");
    private final ComponentData user = match("user", EXACT, name);

    private static ComponentData match(String type, int how, String text) {
        return new ComponentData().setEntityType(type).setMatchType((byte) how).setMatch(text);
    }

    private static DescribeClientQuotasRequestData filter(boolean strict, ComponentData... components) {
        return new DescribeClientQuotasRequestData().setStrict(strict).setComponents(List.of(components));
    }

    private Map<String, Double> quotasOfUser() {
        DescribeClientQuotasResponseData reply = wire.call(filter(true, user));
        return reply.entries().stream().flatMap(entry -> entry.values().stream())
            .collect(Collectors.toMap(ValueData::key, ValueData::value));
    }

    private Set<Integer> rates(int version, boolean strict, ComponentData... components) {
        DescribeClientQuotasResponseData reply = wire.call(filter(strict, components), version);
        assertError(Errors.NONE, reply.errorCode());
        return reply.entries().stream().map(entry -> (int) entry.values().get(0).value()).collect(Collectors.toSet());
    }

    @EveryVersion(ApiKeys.ALTER_CLIENT_QUOTAS)
    void eachEntitySucceedsOrFailsOnItsOwn(int version) {
        AlterClientQuotasResponseData reply = wire.call(request(
            entry("user=" + name, set(PRODUCE, 1000), set(FETCH, 2000)),
            entry("client-id=" + name, set(PRODUCE, -1))), version);
        assertEquals(Map.of("user", Errors.NONE, "client-id", Errors.INVALID_REQUEST), reply.entries().stream()
            .collect(Collectors.toMap(it -> only(it.entity()).entityType(), it -> Errors.forCode(it.errorCode()))));
        eventually(() -> assertEquals(Map.of(PRODUCE, 1000.0, FETCH, 2000.0), quotasOfUser()));

        reply = wire.call(request(entry("user=" + name, set(FETCH, 5))).setValidateOnly(true), version);
        assertError(Errors.NONE, only(reply.entries()).errorCode());
        assertError(Errors.NONE, alter(wire, "user=" + name, remove(PRODUCE), remove("unknown")));
        eventually(() -> assertEquals(Map.of(FETCH, 2000.0), quotasOfUser()));
        assertError(Errors.NONE, alter(wire, "user=" + name, remove(FETCH)));
        eventually(() -> assertEquals(Set.of(), rates(version, false, user)));
    }

    @EveryVersion(ApiKeys.DESCRIBE_CLIENT_QUOTAS)
    void filtersMatchNamesDefaultsAndTypes(int version) {
        wire.call(request(
            entry("user=" + name, set(PRODUCE, 1)),
            entry("user=" + name + ",client-id", set(PRODUCE, 2)),
            entry("user=" + name + ",client-id=" + name, set(PRODUCE, 3)),
            entry("user,client-id=" + name, set(PRODUCE, 4)),
            entry("client-id=" + name, set(PRODUCE, 5))));
        ComponentData client = match("client-id", EXACT, name);
        eventually(() -> assertEquals(Set.of(3, 4, 5), rates(version, false, client)));
        assertEquals(Set.of(1, 2, 3), rates(version, false, user));
        assertEquals(Set.of(1), rates(version, true, user));
        assertEquals(Set.of(3), rates(version, true, user, client));
        assertEquals(Set.of(2), rates(version, true, user, match("client-id", DEFAULT, null)));
        assertEquals(Set.of(3, 4), rates(version, false, match("user", ANY, null), client));
        assertEquals(Set.of(), rates(version, true));
        assertEquals(Set.of(), rates(version, false, match("ip", EXACT, "192.0.2.2")));
        assertTrue(rates(version, false).containsAll(Set.of(1, 2, 3, 4, 5)));
    }

    @Test
    void badChangesAreRefusedWhole() {
        for (String entity : List.of("", "user=", "group=g", "ip=192.0.2.1,user=" + name, "ip=192.0.2.1")) {
            assertError(Errors.INVALID_REQUEST, alter(wire, entity, set(PRODUCE, 1)));
        }
        for (double value : List.of(0.0, -1.0, 0.5, 1.5, 1e19, Double.NaN, Double.POSITIVE_INFINITY)) {
            assertError(Errors.INVALID_REQUEST, alter(wire, "user=" + name, set(FETCH, 1), set(PRODUCE, value)));
        }
        assertError(Errors.INVALID_REQUEST, alter(wire, "user=" + name, set("unknown", 1)));
        assertError(Errors.INVALID_REQUEST, alter(wire, "user=" + name, set(FETCH, 1), set(FETCH, 2)));
        assertEquals(Map.of(), quotasOfUser());
        AlterClientQuotasResponseData twice = wire.call(request(entry("user=" + name), entry("user=" + name)));
        assertError(Errors.INVALID_REQUEST, only(twice.entries()).errorCode());
    }

    @Test
    void badFiltersAreRefused() {
        for (DescribeClientQuotasRequestData bad : List.of(filter(false, match("", ANY, null)),
            filter(false, user, user), filter(false, match("user", EXACT, null)),
            filter(false, match("user", DEFAULT, "a")), filter(false, match("user", ANY, "a")),
            filter(false, match("user", 3, null)), filter(false, user, match("ip", ANY, null)))) {
            DescribeClientQuotasResponseData reply = wire.call(bad);
            assertError(Errors.INVALID_REQUEST, reply.errorCode());
            assertNull(reply.entries());
        }
        DescribeClientQuotasResponseData reply = wire.call(filter(false, match("group", ANY, null)));
        assertError(Errors.UNSUPPORTED_VERSION, reply.errorCode());
    }

    @Test
    void quotasOtherThanByteRates() {
        Errors expected = either(Errors.NONE, Errors.INVALID_REQUEST);
        assertError(expected, alter(wire, "user=" + name, set("request_percentage", 50)));
        assertError(expected, alter(wire, "user=" + name, set("controller_mutation_rate", 50)));
        assertError(expected, alter(wire, "ip=192.0.2.1", set("connection_creation_rate", 50)));
    }
}
