ALTER TABLE "evaluations" ADD COLUMN "heard_nodes" integer;--> statement-breakpoint
ALTER TABLE "evaluations" ADD COLUMN "heard_at" timestamp (3) with time zone;