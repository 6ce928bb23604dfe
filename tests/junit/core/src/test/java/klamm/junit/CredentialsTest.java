package klamm.junit;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.util.Set;
import org.apache.kafka.clients.admin.Admin;
import org.junit.jupiter.api.Test;

/** A cluster that asks for TLS and passwords. */
@Klamm(topics = "orders", arguments = {"--tls", "--user=ann:old", "--user", "bob:other", "--user=ann:se\\c:\"ret"})
class CredentialsTest {
    @Test
    void aClientNeedsOnlyTheSettingsOfTheHandle(KlammCluster cluster) throws Exception {
        assertEquals("SASL_SSL", cluster.clientSettings().getProperty("security.protocol"));
        try (Admin admin = Admin.create(cluster.clientSettings())) {
            assertEquals(Set.of("orders"), admin.listTopics().names().get());
        }
    }

    @Test
    void theHandleActsAsTheFirstUserOrAsAnother(KlammCluster cluster) {
        cluster.faults().add(Rule.dropConnection());
        assertEquals(1, cluster.faults("bob", "other").rules().size());
        cluster.faults().clearRules();
        KlammException refusal = assertThrows(KlammException.class, () -> cluster.faults("bob", "wrong").heal());
        assertTrue(refusal.getMessage().contains("valid user and password"), refusal::toString);
    }
}
