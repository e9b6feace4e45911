SELECT pg_catalog.set_config('search_path', '', false);
CREATE TABLE public.terra_alerts (
    label text NOT NULL COLLATE pg_catalog."C",
    period text NOT NULL,
    resets bigint NOT NULL,
    cents numeric NOT NULL
);
CREATE TABLE public.terra_budgets (
    label text NOT NULL COLLATE pg_catalog."C",
    period text NOT NULL,
    name bytea NOT NULL,
    value bytea NOT NULL,
    cents numeric NOT NULL,
    hold numeric NOT NULL,
    zone text NOT NULL,
    alert_at integer NOT NULL
);
CREATE TABLE public.terra_digests (
    began bigint NOT NULL,
    id text NOT NULL COLLATE pg_catalog."C",
    digest bytea NOT NULL,
    estimated numeric
);
CREATE TABLE public.terra_entries (
    id text NOT NULL COLLATE pg_catalog."C",
    began bigint NOT NULL,
    estimate numeric NOT NULL,
    cents numeric NOT NULL,
    abandoned boolean NOT NULL,
    event text NOT NULL
);
CREATE TABLE public.terra_holds (
    id text NOT NULL COLLATE pg_catalog."C",
    label text NOT NULL COLLATE pg_catalog."C"
);
CREATE TABLE public.terra_labels (
    label text NOT NULL COLLATE pg_catalog."C",
    began bigint NOT NULL,
    id text NOT NULL COLLATE pg_catalog."C",
    price numeric
);
CREATE TABLE public.terra_migrations (
    version_id bigint NOT NULL,
    is_applied boolean NOT NULL
);
CREATE TABLE public.terra_open (
    id text NOT NULL COLLATE pg_catalog."C",
    began bigint NOT NULL,
    owner text NOT NULL,
    lease bigint NOT NULL,
    estimate numeric NOT NULL,
    cents numeric NOT NULL,
    event text NOT NULL,
    hold numeric,
    parent boolean DEFAULT false NOT NULL
);
CREATE TABLE public.terra_outbox (
    id text NOT NULL COLLATE pg_catalog."C",
    due bigint NOT NULL,
    refused integer DEFAULT 0 NOT NULL
);
CREATE TABLE public.terra_sums (
    label text NOT NULL COLLATE pg_catalog."C",
    span bigint NOT NULL,
    start bigint NOT NULL,
    cents numeric NOT NULL,
    unknowns bigint NOT NULL,
    estimates numeric NOT NULL
);
INSERT INTO public.terra_budgets VALUES ('tenant=""', 'monthly', '\x74656e616e74', '\x', 10, 0, 'Europe/Paris', 50);
INSERT INTO public.terra_digests VALUES (1798223400500000, '6f1c0a52-8f0e-4d0b-9c57-3f2f1f6f7a10', '\x02d0d8f5b20d1a6770742d352e362d7465727261020c74656e616e740861636d6502008080f985d40480a8c301000080c0f588fe0680f3df1904008090dfc04a80ecb80b06008090dfc04a80ecb80b', NULL);
INSERT INTO public.terra_digests VALUES (1796079600000000, 'odd', '\x08e0ffefb00d026d020c74656e616e740861636d65000080c0a8ca9a3a0228302e303030303030303030303030303030303031010a70616765730280f085da2c00', NULL);
INSERT INTO public.terra_digests VALUES (1796169600000000, 'unknown', '\x0480fefab00d00020c74656e616e740861636d65', 1);
INSERT INTO public.terra_entries VALUES ('6f1c0a52-8f0e-4d0b-9c57-3f2f1f6f7a10', 1798223400500000, 0, 0.0263, false, '{"version":1,"id":"6f1c0a52-8f0e-4d0b-9c57-3f2f1f6f7a10","source":"gpt-5.6-terra","operation":"run tool","usage":{"cached input tokens":{"units":"40","price_cents":"0.0008"},"input tokens":{"units":"60","price_cents":"0.0135"},"output tokens":{"units":"5","price_cents":"0.006"},"reasoning tokens":{"units":"5","price_cents":"0.006"}},"time":"2026-12-25T18:30:00.500000001Z","labels":{"tenant":"acme"},"metadata":{"job_id":"order-1041"},"thread_id":"thread-1","turn_id":"turn-1","outcome":"timeout","completeness":"partial","rounds":[{"input":100,"cached":40,"cache_write":30,"output":10,"reasoning":5}],"price_table":"terra@2026-12-25","login":"subscription","mode":"strict","duration_ns":1500000000}');
INSERT INTO public.terra_entries VALUES ('odd', 1796079600000000, 0, 0.000000000000000001, false, '{"version":1,"id":"odd","source":"m","operation":"","usage":{"input tokens":{"units":"500","price_cents":"0.000000000000000001"},"pages":{"units":"3","price_cents":null,"unpriced":true}},"time":"2026-11-30T23:00:00Z","labels":{"tenant":"acme"},"outcome":"ok","completeness":"complete","duration_ns":0}');
INSERT INTO public.terra_entries VALUES ('unknown', 1796169600000000, 1, 0, false, '{"version":1,"id":"unknown","source":"","operation":"","usage":{},"time":"2026-12-02T00:00:00Z","labels":{"tenant":"acme"},"outcome":"timeout","completeness":"unknown","duration_ns":0,"estimated_cents":"1"}');
INSERT INTO public.terra_holds VALUES ('a', 'tenant="acme"');
INSERT INTO public.terra_labels VALUES ('tenant="acme"', 1798223400500000, '6f1c0a52-8f0e-4d0b-9c57-3f2f1f6f7a10', NULL);
INSERT INTO public.terra_labels VALUES ('tenant="acme"', 1796079600000000, 'odd', 0.000000000000000001);
INSERT INTO public.terra_labels VALUES ('tenant="acme"', 1796169600000000, 'unknown', NULL);
INSERT INTO public.terra_migrations VALUES (1, true);
INSERT INTO public.terra_migrations VALUES (2, true);
INSERT INTO public.terra_open VALUES ('a', 1798243200000000, 'b4b2f4de-596a-4aa5-955c-d5ef61aa5906', 1798557791431826, 2, 8, '{"version":1,"id":"a","source":"m","operation":"","usage":{"input tokens":{"units":"500","price_cents":"8"}},"time":"2026-12-26T00:00:00Z","labels":{"tenant":"acme"},"outcome":"ok","completeness":"complete","rounds":[{"input":0,"cached":0,"cache_write":0,"output":0,"reasoning":0},{"input":0,"cached":0,"cache_write":0,"output":0,"reasoning":0},{"input":0,"cached":0,"cache_write":0,"output":0,"reasoning":0},{"input":0,"cached":0,"cache_write":0,"output":0,"reasoning":0}],"duration_ns":0}', 0, false);
INSERT INTO public.terra_outbox VALUES ('odd', 1798557791003571265, 0);
INSERT INTO public.terra_outbox VALUES ('unknown', 1798557791018737163, 0);
INSERT INTO public.terra_sums VALUES ('tenant="acme"', 86400, 1798156800, 0.0263, 0, 0);
INSERT INTO public.terra_sums VALUES ('tenant="acme"', 900, 1798223400, 0.0263, 0, 0);
INSERT INTO public.terra_sums VALUES ('tenant="acme"', 86400, 1795996800, 0.000000000000000001, 0, 0);
INSERT INTO public.terra_sums VALUES ('tenant="acme"', 900, 1796079600, 0.000000000000000001, 0, 0);
INSERT INTO public.terra_sums VALUES ('tenant="acme"', 0, 0, 0.026300000000000001, 0, 1);
INSERT INTO public.terra_sums VALUES ('tenant="acme"', 86400, 1796169600, 0, 0, 1);
INSERT INTO public.terra_sums VALUES ('tenant="acme"', 900, 1796169600, 0, 0, 1);
ALTER TABLE ONLY public.terra_alerts
    ADD CONSTRAINT terra_alerts_pkey PRIMARY KEY (label, period, resets, cents);
ALTER TABLE ONLY public.terra_budgets
    ADD CONSTRAINT terra_budgets_pkey PRIMARY KEY (label, period);
ALTER TABLE ONLY public.terra_digests
    ADD CONSTRAINT terra_digests_pkey PRIMARY KEY (began, id);
ALTER TABLE ONLY public.terra_entries
    ADD CONSTRAINT terra_entries_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.terra_holds
    ADD CONSTRAINT terra_holds_pkey PRIMARY KEY (id, label);
ALTER TABLE ONLY public.terra_labels
    ADD CONSTRAINT terra_labels_pkey PRIMARY KEY (label, began, id);
ALTER TABLE ONLY public.terra_open
    ADD CONSTRAINT terra_open_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.terra_outbox
    ADD CONSTRAINT terra_outbox_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.terra_sums
    ADD CONSTRAINT terra_sums_pkey PRIMARY KEY (label, span, start);
CREATE INDEX terra_budgets_by_value ON public.terra_budgets USING btree (value);
CREATE INDEX terra_holds_by_label ON public.terra_holds USING btree (label);
CREATE INDEX terra_outbox_by_due ON public.terra_outbox USING btree (due);
