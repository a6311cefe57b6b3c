CREATE TABLE "status_changes" (
	"cluster_id" uuid NOT NULL,
	"at" timestamp (3) with time zone NOT NULL,
	"status" text NOT NULL,
	"is_capture" boolean NOT NULL,
	CONSTRAINT "status_changes_cluster_id_at_pk" PRIMARY KEY("cluster_id","at")
);
--> statement-breakpoint
CREATE TABLE "unwatched_spans" (
	"cluster_id" uuid NOT NULL,
	"from_time" timestamp (3) with time zone NOT NULL,
	"to_time" timestamp (3) with time zone NOT NULL,
	CONSTRAINT "unwatched_spans_cluster_id_from_time_pk" PRIMARY KEY("cluster_id","from_time")
);
--> statement-breakpoint
CREATE TABLE "exceptions" (
	"id" uuid PRIMARY KEY DEFAULT gen_random_uuid() NOT NULL,
	"org_id" uuid NOT NULL,
	"name" text NOT NULL,
	"cluster_id" uuid,
	"labels" jsonb,
	"rule" text NOT NULL,
	"nodes" json,
	"severity" text NOT NULL,
	"reason" text NOT NULL,
	"owner" text NOT NULL,
	"ends_at" timestamp (3) with time zone,
	"due_at" timestamp (3) with time zone,
	"created_at" timestamp (3) with time zone NOT NULL,
	"created_by" json NOT NULL,
	CONSTRAINT "exceptions_by_name" UNIQUE("org_id","name")
);
--> statement-breakpoint
CREATE TABLE "providers" (
	"id" uuid PRIMARY KEY DEFAULT gen_random_uuid() NOT NULL,
	"org_id" uuid NOT NULL,
	"name" text NOT NULL,
	"issuer" text NOT NULL,
	"client_id" text NOT NULL,
	"sealed" text NOT NULL,
	"scopes" json NOT NULL,
	"groups_claim" text NOT NULL,
	"groups" json NOT NULL,
	"session_seconds" integer NOT NULL,
	CONSTRAINT "providers_org_id_unique" UNIQUE("org_id"),
	CONSTRAINT "providers_name_unique" UNIQUE("name")
);
--> statement-breakpoint
CREATE TABLE "sessions" (
	"id" uuid PRIMARY KEY DEFAULT gen_random_uuid() NOT NULL,
	"org_id" uuid NOT NULL,
	"provider_id" uuid NOT NULL,
	"subject" text NOT NULL,
	"name" text NOT NULL,
	"role" text NOT NULL,
	"cluster_labels" jsonb,
	"client" text NOT NULL,
	"hash" text,
	"claim_hash" text,
	"created_at" timestamp (3) with time zone NOT NULL,
	"expires_at" timestamp (3) with time zone NOT NULL,
	"last_used_at" timestamp (3) with time zone,
	CONSTRAINT "sessions_hash_unique" UNIQUE("hash"),
	CONSTRAINT "sessions_claim_hash_unique" UNIQUE("claim_hash")
);
--> statement-breakpoint
ALTER TABLE "clusters" DROP CONSTRAINT "clusters_by_name";--> statement-breakpoint
ALTER TABLE "clusters" ADD COLUMN "archived_at" timestamp (3) with time zone;--> statement-breakpoint
ALTER TABLE "status_changes" ADD CONSTRAINT "status_changes_cluster_id_clusters_id_fk" FOREIGN KEY ("cluster_id") REFERENCES "public"."clusters"("id") ON DELETE cascade ON UPDATE no action;--> statement-breakpoint
ALTER TABLE "unwatched_spans" ADD CONSTRAINT "unwatched_spans_cluster_id_clusters_id_fk" FOREIGN KEY ("cluster_id") REFERENCES "public"."clusters"("id") ON DELETE cascade ON UPDATE no action;--> statement-breakpoint
ALTER TABLE "exceptions" ADD CONSTRAINT "exceptions_org_id_orgs_id_fk" FOREIGN KEY ("org_id") REFERENCES "public"."orgs"("id") ON DELETE cascade ON UPDATE no action;--> statement-breakpoint
ALTER TABLE "exceptions" ADD CONSTRAINT "exceptions_cluster_id_clusters_id_fk" FOREIGN KEY ("cluster_id") REFERENCES "public"."clusters"("id") ON DELETE cascade ON UPDATE no action;--> statement-breakpoint
ALTER TABLE "providers" ADD CONSTRAINT "providers_org_id_orgs_id_fk" FOREIGN KEY ("org_id") REFERENCES "public"."orgs"("id") ON DELETE cascade ON UPDATE no action;--> statement-breakpoint
ALTER TABLE "sessions" ADD CONSTRAINT "sessions_org_id_orgs_id_fk" FOREIGN KEY ("org_id") REFERENCES "public"."orgs"("id") ON DELETE cascade ON UPDATE no action;--> statement-breakpoint
ALTER TABLE "sessions" ADD CONSTRAINT "sessions_provider_id_providers_id_fk" FOREIGN KEY ("provider_id") REFERENCES "public"."providers"("id") ON DELETE cascade ON UPDATE no action;--> statement-breakpoint
CREATE INDEX "exceptions_due" ON "exceptions" USING btree ("due_at") WHERE "exceptions"."due_at" is not null;--> statement-breakpoint
CREATE INDEX "sessions_by_org" ON "sessions" USING btree ("org_id","created_at");--> statement-breakpoint
CREATE UNIQUE INDEX "clusters_in_use_by_name" ON "clusters" USING btree ("org_id","name") WHERE "clusters"."archived_at" is null;