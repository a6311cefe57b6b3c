import type { NodeFacts } from '@podpath/snapshot/wire';
import { memoize } from '../view/index.ts';
import { indexRules } from '../walk/index.ts';
import { studyTenants } from './host/firewalls.ts';
import { serviceTablesIn } from './services/service-tables.ts';

/** Does ahead of time the work that the rules remember of a node's firewall. It changes no result. */
export const studyRules = memoize((facts: NodeFacts): void => {
  serviceTablesIn(facts);
  studyTenants(facts);
  indexRules(facts);
});
