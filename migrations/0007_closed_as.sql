ALTER TABLE "incident_events" ADD COLUMN "closed_as" text;--> statement-breakpoint
ALTER TABLE "incidents" ADD COLUMN "closed_as" text;