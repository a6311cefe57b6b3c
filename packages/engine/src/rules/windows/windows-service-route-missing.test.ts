import { describe, expect, it } from 'vitest';
import { capture, textOf } from '../../testing/index.ts';

const ID = 'windows-service-route-missing';
const failing = () => capture('windows').fail({ from: 'win-1', kind: ['service', 'dns'] });
const withPolicies = (policies) => failing().update('win-1', 'hnsEndpoints', ({ remote }) => !remote, policies);

describe(ID, () => {
  it("gives the CNI file's entry for a missing route", () => {
    const cluster = withPolicies({ routes: [] });

    expect(cluster.verdicts()).toEqual(['windows-service-route-missing: win-1']);
    expect(cluster.finding(ID).fix[0].title).toContain('"DestinationPrefix":"10.96.0.0/12","NeedEncap":true');
  });

  it('fires for a missing NAT exception', () => {
    expect(textOf(withPolicies({ natExceptions: [['10.244.0.0/16']] }).finding(ID))).toContain(
      '10.96.0.0/12 to the ExceptionList',
    );
  });

  it('goes by the file where the endpoints are missing', () => {
    const cluster = failing()
      .drop('win-1', 'hnsEndpoints')
      .set('win-1', 'cniFiles', [
        { name: '10-flannel.conf', config: { type: 'flannel', delegate: { type: 'win-overlay' } } },
      ]);

    expect(cluster.alarms()).toMatchObject([{ rule: ID, confidence: 'likely' }]);
  });

  it("spares the host's own endpoint, which has no policies", () => {
    expect(
      failing().add('win-1', 'hnsEndpoints', { id: 'host', remote: false, natExceptions: [], routes: [] }).finding(ID),
    ).toBeUndefined();
  });

  it('says nothing without endpoints and file', () => {
    expect(withPolicies({ routes: [] }).drop('win-1', 'hnsEndpoints', 'cniFiles').finding(ID)).toBeUndefined();
  });
});
