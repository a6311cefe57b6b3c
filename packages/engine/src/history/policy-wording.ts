// How a policy reads in a diff: each rule is one line, so an edit shows as the rules that went and came.
import type { KubePolicy } from '@podpath/snapshot/wire';
import { refOf } from '../policy/index.ts';
import { field } from '../view/index.ts';

/** Where rules have actions, the first that matches decides, so a rule's place is part of it. */
const isOrdered = (rules: readonly unknown[]): boolean => rules.some((rule) => field(rule, 'action') !== undefined);

export function policyItem(policy: KubePolicy): { name: string; fields: Record<string, string>; lines: string[] } {
  const fields: [string, string][] = [];
  const lines: string[] = [];
  for (const [key, value] of Object.entries({ ...policy.spec, labels: policy.labels })) {
    if (Array.isArray(value) && value.some((item) => typeof item === 'object')) {
      const place = (index: number): string => (isOrdered(value) ? `[${index}]` : '');
      lines.push(...value.map((rule, index) => `${key}${place(index)}: ${JSON.stringify(rule)}`));
    } else if (value !== undefined) fields.push([key, JSON.stringify(value)]);
  }
  return { name: refOf(policy), fields: Object.fromEntries(fields), lines };
}
