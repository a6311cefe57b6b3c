import type { NodeFacts } from '@podpath/snapshot/wire';
import { digestTables } from '../cni/index.ts';
import { indexTables, memoize, stableEntries } from '../view/index.ts';
import { indexRules } from '../walk/index.ts';
import { studyTenants } from './host/firewalls.ts';
import { serviceTablesIn } from './services/service-tables.ts';

/** Does ahead of time the work that the rules remember of a node's large facts. It changes no result. */
export const studyNode = memoize((facts: NodeFacts): void => {
  serviceTablesIn(facts);
  studyTenants(facts);
  indexRules(facts);
  indexTables(facts);
  digestTables(facts);
  for (const fact of [facts.sockets, facts.links, facts.addresses]) stableEntries<unknown>(fact);
});
