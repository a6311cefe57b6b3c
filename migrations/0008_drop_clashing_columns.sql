ALTER TABLE "evaluations" DROP COLUMN "reporting_nodes";--> statement-breakpoint
ALTER TABLE "evaluations" DROP COLUMN "last_report_at";