CREATE TABLE "channels" (
	"id" uuid PRIMARY KEY DEFAULT gen_random_uuid() NOT NULL,
	"org_id" uuid NOT NULL,
	"name" text NOT NULL,
	"kind" text NOT NULL,
	"sealed" text NOT NULL,
	"target" text NOT NULL,
	"filter" jsonb NOT NULL,
	"remind_after_seconds" integer,
	"created_at" timestamp (3) with time zone NOT NULL,
	"disabled_reason" text,
	"failing_since" timestamp (3) with time zone,
	"paused_until" timestamp (3) with time zone,
	"refilled_at" timestamp (3) with time zone,
	"lease" uuid,
	"leased_until" timestamp (3) with time zone,
	CONSTRAINT "channels_by_name" UNIQUE("org_id","name")
);
--> statement-breakpoint
CREATE TABLE "conversations" (
	"id" uuid PRIMARY KEY NOT NULL,
	"org_id" uuid NOT NULL,
	"cluster_id" uuid NOT NULL,
	"latest_incident_id" uuid NOT NULL,
	"state" json NOT NULL,
	"closes_at" timestamp (3) with time zone,
	"due_at" timestamp (3) with time zone
);
--> statement-breakpoint
CREATE TABLE "deliveries" (
	"id" uuid PRIMARY KEY DEFAULT gen_random_uuid() NOT NULL,
	"position" bigint GENERATED ALWAYS AS IDENTITY (sequence name "deliveries_position_seq" INCREMENT BY 1 MINVALUE 1 MAXVALUE 9223372036854775807 START WITH 1 CACHE 1),
	"org_id" uuid NOT NULL,
	"channel_id" uuid NOT NULL,
	"conversation_id" uuid,
	"cluster_labels" jsonb NOT NULL,
	"kind" text NOT NULL,
	"alert" json NOT NULL,
	"status" text NOT NULL,
	"attempt_count" integer DEFAULT 0 NOT NULL,
	"created_at" timestamp (3) with time zone NOT NULL,
	"queued_at" timestamp (3) with time zone NOT NULL,
	"due_at" timestamp (3) with time zone NOT NULL
);
--> statement-breakpoint
CREATE TABLE "delivery_attempts" (
	"delivery_id" uuid NOT NULL,
	"number" integer NOT NULL,
	"at" timestamp (3) with time zone NOT NULL,
	"duration_ms" integer NOT NULL,
	"result" text NOT NULL,
	"http_status" integer,
	"error" text,
	CONSTRAINT "delivery_attempts_delivery_id_number_pk" PRIMARY KEY("delivery_id","number")
);
--> statement-breakpoint
CREATE TABLE "silences" (
	"id" uuid PRIMARY KEY DEFAULT gen_random_uuid() NOT NULL,
	"org_id" uuid NOT NULL,
	"matchers" jsonb NOT NULL,
	"comment" text NOT NULL,
	"starts_at" timestamp (3) with time zone NOT NULL,
	"ends_at" timestamp (3) with time zone NOT NULL,
	"created_at" timestamp (3) with time zone NOT NULL,
	"created_by" json NOT NULL
);
--> statement-breakpoint
CREATE TABLE "threads" (
	"conversation_id" uuid NOT NULL,
	"channel_id" uuid NOT NULL,
	"revision" integer NOT NULL,
	"edition" integer NOT NULL,
	"acknowledged" boolean NOT NULL,
	"resolved" boolean NOT NULL,
	"notified_at" timestamp (3) with time zone NOT NULL,
	"sent_at" timestamp (3) with time zone NOT NULL,
	"opening" text NOT NULL,
	"memory" json,
	CONSTRAINT "threads_conversation_id_channel_id_pk" PRIMARY KEY("conversation_id","channel_id")
);
--> statement-breakpoint
CREATE TABLE "diagnoses" (
	"cluster_id" uuid NOT NULL,
	"at" timestamp (3) with time zone NOT NULL,
	"status" text NOT NULL,
	"diagnosis" json NOT NULL,
	CONSTRAINT "diagnoses_cluster_id_at_pk" PRIMARY KEY("cluster_id","at")
);
--> statement-breakpoint
CREATE TABLE "evaluations" (
	"cluster_id" uuid PRIMARY KEY NOT NULL,
	"evaluated_revision" bigint DEFAULT 0 NOT NULL,
	"due_at" timestamp (3) with time zone,
	"fence" bigint DEFAULT 0 NOT NULL,
	"leased_until" timestamp (3) with time zone,
	"evaluated_at" timestamp (3) with time zone,
	"status" text DEFAULT 'unknown' NOT NULL,
	"headlines" json DEFAULT '[]'::json NOT NULL,
	"node_count" integer DEFAULT 0 NOT NULL,
	"diagnosis" json,
	"diagnosis_hash" text,
	"memory" json,
	"roster" json,
	"roster_hash" text,
	"epochs_version" bigint DEFAULT 0 NOT NULL
);
--> statement-breakpoint
CREATE TABLE "revisions" (
	"cluster_id" uuid PRIMARY KEY NOT NULL,
	"revision" bigint DEFAULT 0 NOT NULL,
	"waiting_since" timestamp (3) with time zone,
	"kept_since" timestamp (3) with time zone,
	"regressions" json DEFAULT '[]'::json NOT NULL
);
--> statement-breakpoint
CREATE TABLE "captures" (
	"cluster_id" uuid NOT NULL,
	"at" timestamp (3) with time zone NOT NULL,
	"pending_revision" bigint,
	CONSTRAINT "captures_cluster_id_at_pk" PRIMARY KEY("cluster_id","at")
);
--> statement-breakpoint
CREATE TABLE "chunks" (
	"cluster_id" uuid NOT NULL,
	"hash" text NOT NULL,
	"fact" text NOT NULL,
	"json" text NOT NULL,
	"used_at" timestamp (3) with time zone NOT NULL,
	CONSTRAINT "chunks_cluster_id_hash_pk" PRIMARY KEY("cluster_id","hash")
);
--> statement-breakpoint
CREATE TABLE "fact_history" (
	"cluster_id" uuid NOT NULL,
	"source" text NOT NULL,
	"fact" text NOT NULL,
	"at" timestamp (3) with time zone NOT NULL,
	"ref" json,
	CONSTRAINT "fact_history_cluster_id_source_fact_at_pk" PRIMARY KEY("cluster_id","source","fact","at")
);
--> statement-breakpoint
CREATE TABLE "ingest_spans" (
	"up_since" timestamp (3) with time zone PRIMARY KEY NOT NULL,
	"up_until" timestamp (3) with time zone NOT NULL
);
--> statement-breakpoint
CREATE TABLE "last_seen" (
	"cluster_id" uuid NOT NULL,
	"source" text NOT NULL,
	"at" timestamp (3) with time zone NOT NULL,
	"process_id" text,
	"digest" text NOT NULL,
	"reporter_version" text,
	"gauges" json,
	"samples" json,
	"remote_address" text,
	"conntrack_mark" bigint,
	"conntrack_high" boolean NOT NULL,
	CONSTRAINT "last_seen_cluster_id_source_pk" PRIMARY KEY("cluster_id","source")
);
--> statement-breakpoint
CREATE TABLE "rollups" (
	"cluster_id" uuid NOT NULL,
	"hour" timestamp (3) with time zone NOT NULL,
	"node" text NOT NULL,
	"process_id" text NOT NULL,
	"packed" "bytea" NOT NULL,
	CONSTRAINT "rollups_cluster_id_hour_node_process_id_pk" PRIMARY KEY("cluster_id","hour","node","process_id")
);
--> statement-breakpoint
CREATE TABLE "source_history" (
	"cluster_id" uuid NOT NULL,
	"source" text NOT NULL,
	"at" timestamp (3) with time zone NOT NULL,
	"presence" text NOT NULL,
	"process_id" text,
	"sequence" bigint,
	"whole" boolean NOT NULL,
	"gauges" json,
	"remote_address" text,
	"arrived_at" timestamp (3) with time zone,
	CONSTRAINT "source_history_cluster_id_source_at_pk" PRIMARY KEY("cluster_id","source","at")
);
--> statement-breakpoint
CREATE TABLE "sources" (
	"cluster_id" uuid NOT NULL,
	"source" text NOT NULL,
	"manifest" json NOT NULL,
	"since" json NOT NULL,
	"process_id" text,
	"sequence" bigint NOT NULL,
	"process_since" timestamp (3) with time zone NOT NULL,
	"changed_at" timestamp (3) with time zone NOT NULL,
	"revision" bigint NOT NULL,
	CONSTRAINT "sources_cluster_id_source_pk" PRIMARY KEY("cluster_id","source")
);
--> statement-breakpoint
CREATE TABLE "epochs" (
	"cluster_id" uuid NOT NULL,
	"node" text NOT NULL,
	"at" timestamp (3) with time zone NOT NULL,
	"gone" boolean NOT NULL,
	"epoch" json NOT NULL,
	CONSTRAINT "epochs_cluster_id_node_at_pk" PRIMARY KEY("cluster_id","node","at")
);
--> statement-breakpoint
CREATE TABLE "hour_summaries" (
	"cluster_id" uuid NOT NULL,
	"hour" timestamp (3) with time zone NOT NULL,
	"summary" json,
	"arrivals" integer DEFAULT 1 NOT NULL,
	"due_at" timestamp (3) with time zone,
	CONSTRAINT "hour_summaries_cluster_id_hour_pk" PRIMARY KEY("cluster_id","hour")
);
--> statement-breakpoint
CREATE TABLE "housekeeping" (
	"cluster_id" uuid PRIMARY KEY NOT NULL,
	"due_at" timestamp (3) with time zone NOT NULL
);
--> statement-breakpoint
CREATE TABLE "replays" (
	"id" uuid PRIMARY KEY DEFAULT gen_random_uuid() NOT NULL,
	"cluster_id" uuid NOT NULL,
	"from_time" timestamp (3) with time zone NOT NULL,
	"to_time" timestamp (3) with time zone NOT NULL,
	"rule" text,
	"moments" json NOT NULL,
	"done" integer DEFAULT 0 NOT NULL,
	"findings" json DEFAULT '[]'::json NOT NULL,
	"fence" integer DEFAULT 0 NOT NULL,
	"attempts" integer DEFAULT 0 NOT NULL,
	"due_at" timestamp (3) with time zone,
	"error" text,
	"created_at" timestamp (3) with time zone NOT NULL,
	"finished_at" timestamp (3) with time zone
);
--> statement-breakpoint
CREATE TABLE "incident_events" (
	"id" uuid PRIMARY KEY DEFAULT gen_random_uuid() NOT NULL,
	"position" bigint GENERATED ALWAYS AS IDENTITY (sequence name "incident_events_position_seq" INCREMENT BY 1 MINVALUE 1 MAXVALUE 9223372036854775807 START WITH 1 CACHE 1),
	"org_id" uuid NOT NULL,
	"incident_id" uuid NOT NULL,
	"type" text NOT NULL,
	"cluster" json NOT NULL,
	"finding" json NOT NULL,
	"blame" json,
	"opened_at" timestamp (3) with time zone NOT NULL,
	"notify" boolean DEFAULT true NOT NULL,
	"acknowledged" boolean DEFAULT false NOT NULL,
	"cluster_deleted" boolean DEFAULT false NOT NULL,
	"at" timestamp (3) with time zone NOT NULL,
	"created_at" timestamp (3) with time zone NOT NULL,
	"routed_at" timestamp (3) with time zone
);
--> statement-breakpoint
CREATE TABLE "incidents" (
	"id" uuid PRIMARY KEY DEFAULT gen_random_uuid() NOT NULL,
	"org_id" uuid NOT NULL,
	"cluster_id" uuid NOT NULL,
	"rule" text NOT NULL,
	"severity" text NOT NULL,
	"finding" json NOT NULL,
	"tracking" json NOT NULL,
	"blame" json,
	"upgrade_id" text,
	"opened_at" timestamp (3) with time zone NOT NULL,
	"updated_at" timestamp (3) with time zone NOT NULL,
	"resolved_at" timestamp (3) with time zone,
	"acknowledged_at" timestamp (3) with time zone,
	"acknowledged_by" json
);
--> statement-breakpoint
CREATE TABLE "api_keys" (
	"id" uuid PRIMARY KEY DEFAULT gen_random_uuid() NOT NULL,
	"org_id" uuid NOT NULL,
	"name" text NOT NULL,
	"role" text NOT NULL,
	"cluster_labels" jsonb,
	"hash" text NOT NULL,
	"hint" text,
	"from_settings" boolean DEFAULT false NOT NULL,
	"created_at" timestamp (3) with time zone NOT NULL,
	"expires_at" timestamp (3) with time zone,
	"last_used_at" timestamp (3) with time zone,
	"revoked_at" timestamp (3) with time zone,
	CONSTRAINT "api_keys_hash_unique" UNIQUE("hash")
);
--> statement-breakpoint
CREATE TABLE "audit_entries" (
	"id" uuid PRIMARY KEY DEFAULT gen_random_uuid() NOT NULL,
	"org_id" uuid NOT NULL,
	"at" timestamp (3) with time zone NOT NULL,
	"actor" json NOT NULL,
	"action" text NOT NULL,
	"target" json NOT NULL,
	"details" json NOT NULL,
	"request_id" text
);
--> statement-breakpoint
CREATE TABLE "cluster_tokens" (
	"id" uuid PRIMARY KEY DEFAULT gen_random_uuid() NOT NULL,
	"cluster_id" uuid NOT NULL,
	"hash" text NOT NULL,
	"hint" text,
	"created_at" timestamp (3) with time zone NOT NULL,
	"expires_at" timestamp (3) with time zone,
	"last_used_at" timestamp (3) with time zone,
	CONSTRAINT "cluster_tokens_hash_unique" UNIQUE("hash")
);
--> statement-breakpoint
CREATE TABLE "clusters" (
	"id" uuid PRIMARY KEY DEFAULT gen_random_uuid() NOT NULL,
	"org_id" uuid NOT NULL,
	"name" text NOT NULL,
	"labels" jsonb NOT NULL,
	"grace" json DEFAULT '{}'::json NOT NULL,
	"uid" text,
	"probe_key" text NOT NULL,
	"created_at" timestamp (3) with time zone NOT NULL,
	"deleted_at" timestamp (3) with time zone,
	CONSTRAINT "clusters_by_name" UNIQUE("org_id","name")
);
--> statement-breakpoint
CREATE TABLE "orgs" (
	"id" uuid PRIMARY KEY DEFAULT gen_random_uuid() NOT NULL,
	"name" text NOT NULL,
	"is_first" boolean,
	"created_at" timestamp (3) with time zone NOT NULL,
	CONSTRAINT "orgs_is_first_unique" UNIQUE("is_first")
);
--> statement-breakpoint
ALTER TABLE "channels" ADD CONSTRAINT "channels_org_id_orgs_id_fk" FOREIGN KEY ("org_id") REFERENCES "public"."orgs"("id") ON DELETE cascade ON UPDATE no action;--> statement-breakpoint
ALTER TABLE "conversations" ADD CONSTRAINT "conversations_org_id_orgs_id_fk" FOREIGN KEY ("org_id") REFERENCES "public"."orgs"("id") ON DELETE cascade ON UPDATE no action;--> statement-breakpoint
ALTER TABLE "deliveries" ADD CONSTRAINT "deliveries_org_id_orgs_id_fk" FOREIGN KEY ("org_id") REFERENCES "public"."orgs"("id") ON DELETE cascade ON UPDATE no action;--> statement-breakpoint
ALTER TABLE "deliveries" ADD CONSTRAINT "deliveries_channel_id_channels_id_fk" FOREIGN KEY ("channel_id") REFERENCES "public"."channels"("id") ON DELETE cascade ON UPDATE no action;--> statement-breakpoint
ALTER TABLE "deliveries" ADD CONSTRAINT "deliveries_conversation_id_conversations_id_fk" FOREIGN KEY ("conversation_id") REFERENCES "public"."conversations"("id") ON DELETE cascade ON UPDATE no action;--> statement-breakpoint
ALTER TABLE "delivery_attempts" ADD CONSTRAINT "delivery_attempts_delivery_id_deliveries_id_fk" FOREIGN KEY ("delivery_id") REFERENCES "public"."deliveries"("id") ON DELETE cascade ON UPDATE no action;--> statement-breakpoint
ALTER TABLE "silences" ADD CONSTRAINT "silences_org_id_orgs_id_fk" FOREIGN KEY ("org_id") REFERENCES "public"."orgs"("id") ON DELETE cascade ON UPDATE no action;--> statement-breakpoint
ALTER TABLE "threads" ADD CONSTRAINT "threads_conversation_id_conversations_id_fk" FOREIGN KEY ("conversation_id") REFERENCES "public"."conversations"("id") ON DELETE cascade ON UPDATE no action;--> statement-breakpoint
ALTER TABLE "threads" ADD CONSTRAINT "threads_channel_id_channels_id_fk" FOREIGN KEY ("channel_id") REFERENCES "public"."channels"("id") ON DELETE cascade ON UPDATE no action;--> statement-breakpoint
ALTER TABLE "diagnoses" ADD CONSTRAINT "diagnoses_cluster_id_clusters_id_fk" FOREIGN KEY ("cluster_id") REFERENCES "public"."clusters"("id") ON DELETE cascade ON UPDATE no action;--> statement-breakpoint
ALTER TABLE "evaluations" ADD CONSTRAINT "evaluations_cluster_id_clusters_id_fk" FOREIGN KEY ("cluster_id") REFERENCES "public"."clusters"("id") ON DELETE cascade ON UPDATE no action;--> statement-breakpoint
ALTER TABLE "revisions" ADD CONSTRAINT "revisions_cluster_id_clusters_id_fk" FOREIGN KEY ("cluster_id") REFERENCES "public"."clusters"("id") ON DELETE cascade ON UPDATE no action;--> statement-breakpoint
ALTER TABLE "captures" ADD CONSTRAINT "captures_cluster_id_clusters_id_fk" FOREIGN KEY ("cluster_id") REFERENCES "public"."clusters"("id") ON DELETE cascade ON UPDATE no action;--> statement-breakpoint
ALTER TABLE "chunks" ADD CONSTRAINT "chunks_cluster_id_clusters_id_fk" FOREIGN KEY ("cluster_id") REFERENCES "public"."clusters"("id") ON DELETE cascade ON UPDATE no action;--> statement-breakpoint
ALTER TABLE "fact_history" ADD CONSTRAINT "fact_history_cluster_id_clusters_id_fk" FOREIGN KEY ("cluster_id") REFERENCES "public"."clusters"("id") ON DELETE cascade ON UPDATE no action;--> statement-breakpoint
ALTER TABLE "last_seen" ADD CONSTRAINT "last_seen_cluster_id_clusters_id_fk" FOREIGN KEY ("cluster_id") REFERENCES "public"."clusters"("id") ON DELETE cascade ON UPDATE no action;--> statement-breakpoint
ALTER TABLE "rollups" ADD CONSTRAINT "rollups_cluster_id_clusters_id_fk" FOREIGN KEY ("cluster_id") REFERENCES "public"."clusters"("id") ON DELETE cascade ON UPDATE no action;--> statement-breakpoint
ALTER TABLE "source_history" ADD CONSTRAINT "source_history_cluster_id_clusters_id_fk" FOREIGN KEY ("cluster_id") REFERENCES "public"."clusters"("id") ON DELETE cascade ON UPDATE no action;--> statement-breakpoint
ALTER TABLE "sources" ADD CONSTRAINT "sources_cluster_id_clusters_id_fk" FOREIGN KEY ("cluster_id") REFERENCES "public"."clusters"("id") ON DELETE cascade ON UPDATE no action;--> statement-breakpoint
ALTER TABLE "epochs" ADD CONSTRAINT "epochs_cluster_id_clusters_id_fk" FOREIGN KEY ("cluster_id") REFERENCES "public"."clusters"("id") ON DELETE cascade ON UPDATE no action;--> statement-breakpoint
ALTER TABLE "hour_summaries" ADD CONSTRAINT "hour_summaries_cluster_id_clusters_id_fk" FOREIGN KEY ("cluster_id") REFERENCES "public"."clusters"("id") ON DELETE cascade ON UPDATE no action;--> statement-breakpoint
ALTER TABLE "housekeeping" ADD CONSTRAINT "housekeeping_cluster_id_clusters_id_fk" FOREIGN KEY ("cluster_id") REFERENCES "public"."clusters"("id") ON DELETE cascade ON UPDATE no action;--> statement-breakpoint
ALTER TABLE "replays" ADD CONSTRAINT "replays_cluster_id_clusters_id_fk" FOREIGN KEY ("cluster_id") REFERENCES "public"."clusters"("id") ON DELETE cascade ON UPDATE no action;--> statement-breakpoint
ALTER TABLE "incident_events" ADD CONSTRAINT "incident_events_org_id_orgs_id_fk" FOREIGN KEY ("org_id") REFERENCES "public"."orgs"("id") ON DELETE cascade ON UPDATE no action;--> statement-breakpoint
ALTER TABLE "incidents" ADD CONSTRAINT "incidents_org_id_orgs_id_fk" FOREIGN KEY ("org_id") REFERENCES "public"."orgs"("id") ON DELETE cascade ON UPDATE no action;--> statement-breakpoint
ALTER TABLE "incidents" ADD CONSTRAINT "incidents_cluster_id_clusters_id_fk" FOREIGN KEY ("cluster_id") REFERENCES "public"."clusters"("id") ON DELETE cascade ON UPDATE no action;--> statement-breakpoint
ALTER TABLE "api_keys" ADD CONSTRAINT "api_keys_org_id_orgs_id_fk" FOREIGN KEY ("org_id") REFERENCES "public"."orgs"("id") ON DELETE cascade ON UPDATE no action;--> statement-breakpoint
ALTER TABLE "audit_entries" ADD CONSTRAINT "audit_entries_org_id_orgs_id_fk" FOREIGN KEY ("org_id") REFERENCES "public"."orgs"("id") ON DELETE cascade ON UPDATE no action;--> statement-breakpoint
ALTER TABLE "cluster_tokens" ADD CONSTRAINT "cluster_tokens_cluster_id_clusters_id_fk" FOREIGN KEY ("cluster_id") REFERENCES "public"."clusters"("id") ON DELETE cascade ON UPDATE no action;--> statement-breakpoint
ALTER TABLE "clusters" ADD CONSTRAINT "clusters_org_id_orgs_id_fk" FOREIGN KEY ("org_id") REFERENCES "public"."orgs"("id") ON DELETE cascade ON UPDATE no action;--> statement-breakpoint
CREATE INDEX "conversations_by_incident" ON "conversations" USING btree ("latest_incident_id");--> statement-breakpoint
CREATE INDEX "conversations_by_cluster" ON "conversations" USING btree ("org_id","cluster_id","closes_at");--> statement-breakpoint
CREATE INDEX "conversations_due" ON "conversations" USING btree ("due_at") WHERE "conversations"."due_at" is not null;--> statement-breakpoint
CREATE INDEX "deliveries_by_org" ON "deliveries" USING btree ("org_id","created_at");--> statement-breakpoint
CREATE INDEX "deliveries_by_channel" ON "deliveries" USING btree ("channel_id","created_at");--> statement-breakpoint
CREATE INDEX "deliveries_by_thread" ON "deliveries" USING btree ("conversation_id","channel_id","position");--> statement-breakpoint
CREATE INDEX "deliveries_pending" ON "deliveries" USING btree ("channel_id","due_at") WHERE "deliveries"."status" = 'pending';--> statement-breakpoint
CREATE INDEX "silences_by_end" ON "silences" USING btree ("org_id","ends_at");--> statement-breakpoint
CREATE INDEX "threads_by_channel" ON "threads" USING btree ("channel_id");--> statement-breakpoint
CREATE INDEX "fact_history_by_time" ON "fact_history" USING btree ("cluster_id","at");--> statement-breakpoint
CREATE INDEX "source_history_by_change" ON "source_history" USING btree ("cluster_id","process_id","sequence");--> statement-breakpoint
CREATE INDEX "source_history_by_time" ON "source_history" USING btree ("cluster_id","at");--> statement-breakpoint
CREATE INDEX "source_history_late" ON "source_history" USING btree ("cluster_id","arrived_at") WHERE "source_history"."arrived_at" is not null;--> statement-breakpoint
CREATE INDEX "sources_by_revision" ON "sources" USING btree ("cluster_id","revision");--> statement-breakpoint
CREATE INDEX "hour_summaries_due" ON "hour_summaries" USING btree ("due_at") WHERE "hour_summaries"."due_at" is not null;--> statement-breakpoint
CREATE INDEX "replays_by_cluster" ON "replays" USING btree ("cluster_id","created_at");--> statement-breakpoint
CREATE INDEX "replays_due" ON "replays" USING btree ("due_at") WHERE "replays"."due_at" is not null;--> statement-breakpoint
CREATE INDEX "incident_events_by_incident" ON "incident_events" USING btree ("incident_id","position");--> statement-breakpoint
CREATE INDEX "incident_events_unrouted" ON "incident_events" USING btree ("org_id","position") WHERE "incident_events"."routed_at" is null;--> statement-breakpoint
CREATE INDEX "incidents_by_org" ON "incidents" USING btree ("org_id","opened_at");--> statement-breakpoint
CREATE INDEX "incidents_by_cluster" ON "incidents" USING btree ("cluster_id","opened_at");--> statement-breakpoint
CREATE INDEX "incidents_open" ON "incidents" USING btree ("cluster_id") WHERE "incidents"."resolved_at" is null;--> statement-breakpoint
CREATE INDEX "api_keys_by_org" ON "api_keys" USING btree ("org_id","created_at");--> statement-breakpoint
CREATE INDEX "audit_entries_by_org" ON "audit_entries" USING btree ("org_id","at");--> statement-breakpoint
CREATE INDEX "cluster_tokens_by_cluster" ON "cluster_tokens" USING btree ("cluster_id");