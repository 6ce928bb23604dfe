package klamm.junit;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import org.junit.jupiter.api.Test;

/** The faults of a cluster that asks for passwords. */
@Klamm(arguments = {"--user=ann:sec:ret", "--user", "bob:other"})
class CredentialsTest {
    @Test
    void theHandleActsAsTheFirstUserOrAsAnother(KlammCluster cluster) {
        cluster.faults().add(Rule.dropConnection());
        assertEquals(1, cluster.faults("bob", "other").rules().size());
        KlammException refusal = assertThrows(KlammException.class, () -> cluster.faults("bob", "wrong").heal());
        assertTrue(refusal.getMessage().contains("valid user and password"), refusal::toString);
    }
}
