import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { trimPolicy } from '@podpath/snapshot/parse';
import { expect, it } from 'vitest';
import { CAPTURES_FOLDER, capture } from '../testing/index.ts';
import { addressParty, judge, workloadParty, workloadsByName } from './index.ts';

const SETS = join(CAPTURES_FOLDER, '../../policies/sets');

it.each(readdirSync(SETS))('judges every connection of set %s as a real Cilium did', (set) => {
  const read = (file) => readFileSync(join(SETS, set, file), 'utf8');
  const policies = JSON.parse(read('policies.json')).items.map(trimPolicy);
  const view = capture('cilium-real-apps')
    .addToCluster('policies', ...policies)
    .view();
  const party = (name) => {
    const workloads = workloadsByName(view).get(name);
    return workloads ? workloadParty(view, workloads) : addressParty(view, name);
  };
  const rows = read('verdicts.csv').trim().split('\n').slice(1);
  const scored = rows.filter((row) => !row.endsWith(',either'));
  const judged = scored.map((row) => {
    const [from, to, port] = row.split(',');
    const { verdict, policies } = judge(view, {
      from: party(from),
      to: party(to),
      protocol: 'tcp',
      port: Number(port),
    });
    return [from, to, port, verdict === 'denied' && policies.length === 0 ? 'denied by nothing' : verdict].join(',');
  });
  expect(scored.length).toBeGreaterThan(150);
  expect(judged).toEqual(scored);
});
