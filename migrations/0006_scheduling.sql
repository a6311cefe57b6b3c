ALTER TABLE "evaluations" ADD COLUMN "worker_id" text;--> statement-breakpoint
ALTER TABLE "evaluations" ADD COLUMN "is_confirming" boolean DEFAULT false NOT NULL;--> statement-breakpoint
ALTER TABLE "evaluations" ADD COLUMN "reporting_nodes" integer;--> statement-breakpoint
ALTER TABLE "evaluations" ADD COLUMN "last_report_at" timestamp (3) with time zone;--> statement-breakpoint
ALTER TABLE "revisions" ADD COLUMN "alarm_revision" bigint DEFAULT 0 NOT NULL;