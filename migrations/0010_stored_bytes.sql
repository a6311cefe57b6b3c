ALTER TABLE "chunks" ADD COLUMN "described" boolean;--> statement-breakpoint
ALTER TABLE "clusters" ADD COLUMN "stored_bytes" bigint DEFAULT 0 NOT NULL;--> statement-breakpoint
ALTER TABLE "clusters" ADD COLUMN "is_storage_full" boolean DEFAULT false NOT NULL;