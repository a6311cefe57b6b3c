CREATE TABLE "upgrade_checkpoints" (
	"cluster_id" uuid PRIMARY KEY NOT NULL,
	"checkpoint" json NOT NULL
);
--> statement-breakpoint
CREATE TABLE "upgrades" (
	"cluster_id" uuid NOT NULL,
	"id" text NOT NULL,
	"started_at" timestamp (3) with time zone NOT NULL,
	"last_change_at" timestamp (3) with time zone NOT NULL,
	"is_open" boolean NOT NULL,
	"record" json NOT NULL,
	CONSTRAINT "upgrades_cluster_id_id_pk" PRIMARY KEY("cluster_id","id")
);
--> statement-breakpoint
ALTER TABLE "evaluations" ADD COLUMN "upgrades_version" bigint DEFAULT 0 NOT NULL;--> statement-breakpoint
ALTER TABLE "evaluations" ADD COLUMN "upgrades_due_at" timestamp (3) with time zone;--> statement-breakpoint
ALTER TABLE "upgrade_checkpoints" ADD CONSTRAINT "upgrade_checkpoints_cluster_id_clusters_id_fk" FOREIGN KEY ("cluster_id") REFERENCES "public"."clusters"("id") ON DELETE cascade ON UPDATE no action;--> statement-breakpoint
ALTER TABLE "upgrades" ADD CONSTRAINT "upgrades_cluster_id_clusters_id_fk" FOREIGN KEY ("cluster_id") REFERENCES "public"."clusters"("id") ON DELETE cascade ON UPDATE no action;--> statement-breakpoint
CREATE INDEX "upgrades_by_last_change" ON "upgrades" USING btree ("cluster_id","last_change_at");--> statement-breakpoint
CREATE INDEX "epochs_by_time" ON "epochs" USING btree ("cluster_id","at");--> statement-breakpoint
CREATE INDEX "incidents_by_end" ON "incidents" USING btree ("cluster_id","resolved_at");