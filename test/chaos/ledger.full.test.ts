import { describe, expect, it } from 'vitest';
import { Ledger } from './ledger.ts';

const opened = { id: 'a', body: '{}', type: 'incident.opened', cluster: 'prod', accepted: true };
const resolved = { ...opened, id: 'b', type: 'incident.resolved' };

function ledgerOf(attempts = []) {
  const ledger = new Ledger();
  ledger.faults.push({ cluster: 'prod', node: 'node-2', rule: 'forwarding-off' });
  ledger.attempts.push(...attempts);
  return ledger;
}

describe("the chaos run's ledger", () => {
  it.each([
    [[opened, opened, resolved], []],
    [[opened, { ...resolved, accepted: false }], ['prod: incident.resolved never arrived']],
    [[opened, { ...opened, id: 'c' }, resolved], ['prod: incident.opened was repeated with another id or body']],
    [[resolved, opened], ['prod: incident.resolved arrived first']],
  ])('audits alerts: case %#', (attempts, problems) => {
    expect(ledgerOf(attempts).auditAlerts()).toEqual(problems);
  });

  it.each([
    [['prod'], []],
    [[], ['prod has 0 incidents for 1 faults']],
    [['prod', 'prod'], ['prod has 2 incidents for 1 faults']],
    [['prod', 'quiet'], ['quiet has 1 incidents for 0 faults']],
  ])('audits incidents in %j', (names, problems) => {
    expect(ledgerOf().auditIncidents(names.map((name) => ({ cluster: { name } })))).toEqual(problems);
  });
});
