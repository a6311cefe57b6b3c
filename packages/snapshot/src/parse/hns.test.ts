import { describe, expect, it } from 'vitest';
import { IncompleteError, parseHnsEndpoints, parseHnsLoadBalancers, parseHnsNetworks } from './index.ts';

const remote = {
  DestinationPrefix: '10.1.0.0/24',
  ProviderAddress: '192.0.2.1',
  DistributedRouterMacAddress: '0E-2A-0a-00-00-01',
  IsolationId: 4096,
};
const route = { DestinationPrefix: '10.96.0.0/12', NeedEncap: true };

describe('both schemas give the same', () => {
  it.each([
    {
      parse: parseHnsNetworks,
      first: {
        ID: 'AB',
        Name: 'n',
        Type: 'Overlay',
        Version: 2 ** 60,
        Subnets: [
          { AddressPrefix: '10.2.0.0/24', GatewayAddress: '10.2.0.1', Policies: [{ Type: 'VSID', VSID: 4096 }] },
        ],
        Policies: [{ Type: 'HostRoute' }, { Type: 'RemoteSubnetRoute', ...remote }],
      },
      second: {
        Id: 'ab',
        Name: 'n',
        Type: 'overlay',
        Ipams: [
          {
            Subnets: [
              {
                IpAddressPrefix: '10.2.0.0/24',
                Routes: [{ NextHop: '10.2.0.1' }],
                Policies: [{ Type: 'VSID', Settings: { IsolationId: 4096 } }],
              },
            ],
          },
        ],
        Policies: [{ Type: 'RemoteSubnetRoute', Settings: remote }],
      },
      entry: {
        id: 'ab',
        name: 'n',
        type: 'overlay',
        subnets: [{ prefix: '10.2.0.0/24', gateway: '10.2.0.1', vni: 4096 }],
        remoteSubnets: [
          { prefix: '10.1.0.0/24', providerAddress: '192.0.2.1', routerMac: '0e:2a:0a:00:00:01', vni: 4096 },
        ],
      },
    },
    {
      parse: parseHnsEndpoints,
      first: {
        ID: 'E',
        VirtualNetwork: 'AB',
        IPAddress: '10.2.0.5',
        IsRemoteEndpoint: true,
        Policies: [{ Type: 'PA' }, { Type: 'OutBoundNAT', ExceptionList: ['10.0.0.0/8'] }, { Type: 'ROUTE', ...route }],
      },
      second: {
        ID: 'e',
        HostComputeNetwork: 'ab',
        IpConfigurations: [{ IpAddress: '10.2.0.5' }],
        Flags: 1,
        Policies: [
          { Type: 'OutBoundNAT', Settings: { Exceptions: ['10.0.0.0/8'] } },
          { Type: 'OutBoundNAT', Settings: { Destinations: ['10.2.0.5'] } },
          { Type: 'SDNRoute', Settings: route },
        ],
      },
      entry: {
        id: 'e',
        networkId: 'ab',
        address: '10.2.0.5',
        remote: true,
        natExceptions: [['10.0.0.0/8']],
        routes: [{ prefix: '10.96.0.0/12', encapsulated: true }],
      },
    },
    {
      parse: parseHnsLoadBalancers,
      first: {
        ID: 'L',
        References: ['/endpoints/E'],
        Policies: [{ Type: 'ELB', VIPs: ['10.96.0.10'], Protocol: '17', InternalPort: 53, ExternalPort: 53 }],
      },
      second: {
        ID: 'l',
        HostComputeEndpoints: ['e'],
        FrontendVIPs: ['10.96.0.10'],
        PortMappings: [{ Protocol: 'UDP', InternalPort: 53, ExternalPort: 53 }],
      },
      entry: {
        id: 'l',
        vips: ['10.96.0.10'],
        ports: [{ protocol: 'udp', internalPort: 53, externalPort: 53 }],
        endpointIds: ['e'],
      },
    },
  ])('$parse.name', ({ parse, first, second, entry }) => {
    expect(parse(JSON.stringify(first))).toEqual([entry]);
    expect(parse(JSON.stringify([second]))).toEqual([entry]);
    expect(parse(JSON.stringify({ value: [second], Count: 1 }))).toEqual([entry]);
    expect(parse('\r\n')).toEqual([]);
  });
});

it('reads a network without subnets, and a node port that is not applied', () => {
  expect(parseHnsNetworks('{"ID":"a","Name":"t","Type":"Transparent"}')[0]?.subnets).toEqual([]);
  const nodePort = '{"ID":"a","IsApplied":false,"Policies":[{"Type":"ELB","Protocol":6,"ExternalPort":30080}]}';
  expect(parseHnsLoadBalancers(nodePort)).toMatchObject([{ vips: [], applied: false }]);
});

describe("HNS's own reply", () => {
  const network = { ID: 'a', Name: 'lan', Type: 'L2Bridge', Subnets: [{ AddressPrefix: '10.3.0.0/24' }] };
  const reply = JSON.stringify({ Output: [network], Success: true });

  it('is read, also where a console wrapped it', () => {
    const expected = parseHnsNetworks(JSON.stringify(network));
    expect(parseHnsNetworks(reply)).toEqual(expected);
    expect(parseHnsNetworks(reply.replace(/.{17}/g, '$&\r\n'))).toEqual(expected);
    expect(parseHnsNetworks('{"Output":[],"Success":true}')).toEqual([]);
  });

  it('is no empty list when it failed or is cut off', () => {
    expect(() => parseHnsNetworks('{"Error":"No.","ErrorCode":5,"Success":false}')).toThrow(IncompleteError);
    expect(() => parseHnsNetworks(reply.slice(0, -1))).toThrow('cut off');
  });
});

it.each(['{"ID":"a","Policies":["@{Type=ELB; VIPs=System.Object[]}"]}', 'ID       : a\nPolicies : {@{Type=ELB}}'])(
  'does not take abridged policies for absent ones: %s',
  (output) => {
    expect(() => parseHnsLoadBalancers(output)).toThrow(IncompleteError);
  },
);
