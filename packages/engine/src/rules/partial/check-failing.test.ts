import { describe, expect, it } from 'vitest';
import { commandsOf, EVERY_NODE, textOf } from '../../testing/index.ts';
import { mesh } from '../../testing/lossy-network.ts';

const ID = 'check-failing';
const DATABASE = { name: 'database', type: 'tcp', target: 'db.example.com:5432', result: 'ok' };
const failing = (nodes, failure) =>
  mesh(3)
    .set(EVERY_NODE, 'checks', [DATABASE])
    .set(nodes, 'checks', [{ ...DATABASE, result: 'fail', ...failure }]);

describe(ID, () => {
  it('names the nodes from which it fails, and says that their hosts get through', () => {
    const finding = failing('n1', { failure: 'timeout', passesFromHost: true }).finding(ID);

    expect(finding.nodes).toEqual(['n1']);
    expect(finding.summary).toBe('The check database (db.example.com:5432) fails from n1: it does not answer in time.');
    expect(textOf(finding)).toContain('only pods are kept from it');
    expect(commandsOf(finding)).toContain('nc -vz -w 5 -- db.example.com 5432');
  });

  it('blames no node when it fails from all', () => {
    expect(failing(EVERY_NODE, { failure: 'refused' }).verdicts()).toEqual([ID]);
  });

  it('leaves a failure to the deeper fault on its way, and only to that', () => {
    const withoutDns = (failure) => failing('n1', { failure }).fail({ from: 'n1', kind: 'dns' });

    expect(withoutDns('lookup').finding(ID)).toBeUndefined();
    expect(withoutDns('refused').finding(ID).nodes).toEqual(['n1']);
  });

  it('is quiet while it passes, and on a node that is joining', () => {
    expect(failing([], {}).verdicts()).toEqual([]);
    expect(failing('n1', { failure: 'timeout' }).settling('n1').verdicts()).toEqual([]);
  });
});
