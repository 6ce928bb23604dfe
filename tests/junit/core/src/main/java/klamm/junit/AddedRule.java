package klamm.junit;

/** A rule that a cluster has been given. */
public final class AddedRule {
    private final Http http;
    private final long id;

    AddedRule(Http http, long id) {
        this.http = http;
        this.id = id;
    }

    public long id() {
        return id;
    }

    /** How many requests it has hit by now. Assert on it, or a rule that matches nothing lets the test pass. */
    public long hits() {
        return http.call("GET", "/rules/" + id, null).getLong("hits");
    }

    /** Returns its last count of hits. */
    public long remove() {
        return http.call("DELETE", "/rules/" + id, null).getLong("hits");
    }
}
