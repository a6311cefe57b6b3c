import { and, eq, gte, lte, or, type SQL, sql } from 'drizzle-orm';
import type { OrgContext } from '../context.ts';
import { newestFirst, type Page, type PageRequest, toPage } from '../paging.ts';
import { auditEntries } from '../schema/index.ts';

export type AuditEntry = typeof auditEntries.$inferSelect;

export interface AuditFilter {
  actor?: string;
  /** A whole action, or its part before the dot. */
  action?: string;
  target?: string;
  from?: number;
  to?: number;
}

function isNamed(column: typeof auditEntries.actor | typeof auditEntries.target, idOrName: string): SQL {
  return sql`(${column} ->> 'id' = ${idOrName} or lower(${column} ->> 'name') = lower(${idOrName}))`;
}

function matches({ actor, action, target, from, to }: AuditFilter): SQL | undefined {
  const kind = sql`split_part(${auditEntries.action}, '.', 1)`;
  return and(
    actor ? isNamed(auditEntries.actor, actor) : undefined,
    action ? or(eq(auditEntries.action, action), eq(kind, action)) : undefined,
    target ? isNamed(auditEntries.target, target) : undefined,
    from === undefined ? undefined : gte(auditEntries.at, from),
    to === undefined ? undefined : lte(auditEntries.at, to),
  );
}

export async function listAudit(ctx: OrgContext, filter: AuditFilter, page: PageRequest): Promise<Page<AuditEntry>> {
  const { after, order } = newestFirst(auditEntries.at, auditEntries.id, page);
  const rows = await ctx.db
    .select()
    .from(auditEntries)
    .where(and(eq(auditEntries.orgId, ctx.orgId), matches(filter), after))
    .orderBy(...order)
    .limit(page.limit + 1);
  return toPage(rows, page, (entry) => ({ at: entry.at, key: entry.id }));
}
