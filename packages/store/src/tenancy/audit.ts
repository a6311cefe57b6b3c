import { and, eq } from 'drizzle-orm';
import type { OrgContext } from '../context.ts';
import { newestFirst, type Page, type PageRequest, toPage } from '../paging.ts';
import { auditEntries } from '../schema/index.ts';

export type AuditEntry = typeof auditEntries.$inferSelect;

export async function listAudit(ctx: OrgContext, page: PageRequest): Promise<Page<AuditEntry>> {
  const { after, order } = newestFirst(auditEntries.at, auditEntries.id, page);
  const rows = await ctx.db
    .select()
    .from(auditEntries)
    .where(and(eq(auditEntries.orgId, ctx.orgId), after))
    .orderBy(...order)
    .limit(page.limit + 1);
  return toPage(rows, page, (entry) => ({ at: entry.at, key: entry.id }));
}
