// Only keeps the build from asking the network about upgrades. Convlet needs no setting.
export default { experimental: { agentUpgrade: false } };
