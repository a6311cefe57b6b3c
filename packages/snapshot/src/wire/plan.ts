/** What a node should probe. It holds addresses, never commands or payloads. */
export interface ProbePlan {
  /** Changes whenever anything below does. */
  id: string;
  /** Authenticates probes within the cluster, as base64url. It outlives the cluster's tokens. */
  key: string;
  peers: PlannedPeer[];
  /** This node's own end of the tunnel, where the `tunnel` probe applies. */
  tunnel?: { sourceAddress: string };
  /** The Service over all probe pods: the one labelled `app.kubernetes.io/name=podpath-probe`. */
  service?: { addresses: string[]; port: number; nodePort?: number };
  /** The DNS pods that listen on port 53. */
  dnsEndpoints: { address: string; node?: string }[];
  /** A list of its own, since a reporter that knows only `dnsEndpoints` would ask these on port 53 and report a failure. */
  dnsEndpointsOnOtherPorts?: { address: string; node?: string; port: number }[];
  /** Changes with the node's versions and boot. The reporter answers each value with one `survey` fact. */
  survey?: string;
}

export interface PlannedPeer {
  node: string;
  /** Planned only for a while, so its passing results are no transition. */
  rotating?: true;
  /** Empty while the peer's probe is not running. */
  podAddresses: string[];
  podPort?: number;
  hostAddresses: string[];
  hostPort: number;
  /** The peer's end of a flannel or Calico VXLAN tunnel. */
  tunnel?: { port: number; vni: number; mac: string; address: string };
}
