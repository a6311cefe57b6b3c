CREATE TABLE "incident_remarks" (
	"id" uuid PRIMARY KEY DEFAULT gen_random_uuid() NOT NULL,
	"position" bigint GENERATED ALWAYS AS IDENTITY (sequence name "incident_remarks_position_seq" INCREMENT BY 1 MINVALUE 1 MAXVALUE 9223372036854775807 START WITH 1 CACHE 1),
	"org_id" uuid NOT NULL,
	"incident_id" uuid NOT NULL,
	"at" timestamp (3) with time zone NOT NULL,
	"type" text NOT NULL,
	"actor" json NOT NULL,
	"note" text
);
--> statement-breakpoint
ALTER TABLE "deliveries" ADD COLUMN "subject" json;--> statement-breakpoint
ALTER TABLE "deliveries" ADD COLUMN "incident_id" uuid;--> statement-breakpoint
ALTER TABLE "threads" ADD COLUMN "silenced_until" timestamp (3) with time zone;--> statement-breakpoint
ALTER TABLE "incident_remarks" ADD CONSTRAINT "incident_remarks_org_id_orgs_id_fk" FOREIGN KEY ("org_id") REFERENCES "public"."orgs"("id") ON DELETE cascade ON UPDATE no action;--> statement-breakpoint
ALTER TABLE "incident_remarks" ADD CONSTRAINT "incident_remarks_incident_id_incidents_id_fk" FOREIGN KEY ("incident_id") REFERENCES "public"."incidents"("id") ON DELETE cascade ON UPDATE no action;--> statement-breakpoint
CREATE INDEX "incident_remarks_by_incident" ON "incident_remarks" USING btree ("incident_id","at");