#pragma once

// Every threshold by which a figure or a counter is judged, with its reason.

#include <cstdint>

#include "model/units.hpp"
#include "topology/part.hpp"

namespace fabricvet::judge::thresholds {

/// Shares of the expected figure that may be lost before a warning, and before a failure.
struct Tolerance {
  double warn;
  double fail;
};

// Which figures show a link's speed. Below these, start-up costs and buffers decide as much as the link does.
inline constexpr std::int64_t kLargeBytes = 16 * kMiB;
inline constexpr double kLargeUs = 100;
// On a slow link a smaller transfer will do, once it outlasts socket buffers and the scheduler's time slices.
inline constexpr std::int64_t kSlowLinkBytes = 512 * kKiB;
inline constexpr double kSlowLinkUs = 5000;
// With many messages in flight, perftest's default size fills a link.
inline constexpr std::int64_t kStreamedBytes = 64 * kKiB;
// A floor leaves room for a start-up of a tenth of the transfer: 15 us for a copy, 100 us for NCCL.
inline constexpr double kShortestCopyUs = 150;
inline constexpr double kShortestNcclUs = 1000;

// Against peers and a baseline. The criteria's tolerance is for the plain case; these are the least for the others.
/// Times that tolerance, for kernels, libraries and load in a node or on a shared port: clocks and arbiters count too.
inline constexpr double kLoadedFactor = 2;
/// Duplex, staged and CPU copies, kernels on the host link, latencies and small sizes: healthy GPUs of one board differ
/// by a third in them.
inline constexpr Tolerance kUneven{0.4, 0.6};
/// Staged copies one way where the GPUs have no peer access. None is faster by a shortcut, and pairs behind one PCIe
/// switch lose about an eighth.
inline constexpr double kOnlyStagedWarn = 0.2;
/// One timing without warm-up, as the CUDA samples and nccl-tests print: cold clocks can cost it a third.
inline constexpr Tolerance kOneTiming{0.1, 0.4};
/// One timing of microseconds, which a single interrupt multiplies. It never fails.
inline constexpr double kOneBriefTimingWarn = 0.75;

// A rack's NVLink, by the copy engine one way.
/// Healthy GPUs of a rack agree to 0.3%, and one lost link of 18 costs 5.6%.
inline constexpr double kInRackWarn = 0.03;
/// In place of kNormReach, which would take a GPU with a lost link for a healthy one.
inline constexpr double kInRackReach = 0.02;
/// A lost switch tray costs every GPU 11%, and healthy systems differ by 3%.
inline constexpr Tolerance kBetweenRacks{0.05, 0.08};
/// Large reads alone gave 798 and 821 of 900 GB/s on two healthy GB200 systems, in NVIDIA's guide to its GPU
/// operator and in a user's log. This is the higher, since the tolerances allow for the difference.
inline constexpr double kRackReadShare = 0.912;
/// Those were of 512 MiB. From half of that, the start-up costs under 1%.
inline constexpr std::int64_t kRackReadBytes = 256 * kMiB;
/// From so many ranks and bytes, NCCL's model prefers NVLS to a ring for all_reduce wherever it has it.
inline constexpr int kNvlsRanks = 8;
inline constexpr std::int64_t kNvlsBytes = kGiB;

// Learning what healthy parts give.
/// The quantile at which the search begins: a quarter of a class must be healthy, and fewer that are faster are no
/// norm.
inline constexpr double kHealthyQuantile = 0.75;
/// The same where every transfer crosses uplinks, since one slow leaf can then slow nearly all of them.
inline constexpr double kHealthyQuantileAcrossLeaves = 0.98;
/// Figures this near the norm count towards it, unless the others agree too closely for that: a little less than the
/// default tolerance for a failure.
inline constexpr double kNormReach = 0.08;
/// Among parts that scatter more, so do those within this many deviations, which leaves out one healthy part in eighty.
inline constexpr double kDeviationsOfReach = 2.5;
/// How far healthy parts are taken to differ before any is seen. It weighs as much as one of them.
inline constexpr double kUsualSpread = 0.02;
/// A deviation that is estimated from n parts may be too small by this much over the root of n: three standard errors.
inline constexpr double kDoubtOfDeviation = 2;
/// The chance that scatter alone fails some part of a healthy class.
inline constexpr double kFalseAlarm = 1e-3;
/// With this many like nodes, a position in the node has peers of its own.
using topology::kNodesForPositions;
/// Figures that differ by no more are one level, which one cause can explain; and so for uneven cases.
inline constexpr double kAlike = 0.05;
inline constexpr double kAlikeUneven = 0.2;
/// Where the topology is hidden, a level that this share of the GPUs have is design.
inline constexpr double kPatternShare = 0.75;
/// Among fewer GPUs, the pairs of one slow GPU touch them all.
inline constexpr std::size_t kGpusForPattern = 4;

// Floors, as shares of a line rate or of the same links alone.
/// Healthy links reach 76 to 90% of their line rate.
inline constexpr double kFloorWarn = 0.7;
/// A link with half its lanes, or a generation down, stays under half.
inline constexpr double kFloorFail = 0.5;
/// Writes by verbs reach 98% of a port's rate, and 92% at an MTU of 1024.
inline constexpr double kVerbsFloorWarn = 0.85;
/// What a NIC's packets leave of a PCIe link for their payload.
inline constexpr double kPciePayloadShare = 0.8;
/// NVLink fails sooner, since it has no narrower form by design.
inline constexpr double kNvlinkFloorFail = 0.6;
/// Memory sets the pace of a copy inside a GPU, and of one over C2C. Healthy ones reach 66 to 90% of their peak rates.
inline constexpr Tolerance kMemoryFloor{0.4, 0.6};
/// What NCCL plans with for one channel between nodes, in GB/s.
inline constexpr double kNetChannelGbps = 14;
/// Of the slower card's own link: a peer copy across sockets, or in a slot with four, may get a quarter, less its
/// overhead.
inline constexpr double kPeerCopyFloor = 0.15;
/// SMs send 128-byte NVLink payloads where copy engines send 256, which leaves kernels and NCCL about 20 of 25 GB/s.
inline constexpr double kKernelEfficiency = 0.8;
/// A ring's start-up: one NVLink step for each rank, and one network step for each node.
inline constexpr double kUsPerRank = 1;
inline constexpr double kUsPerNode = 5;
/// A collective is near its plateau once its bytes need the links for this long.
inline constexpr double kShortestCollectiveUs = 500;
/// Uplinks that carry less of what their leaves offer are oversubscribed. The mildest usual design, 4:3, gives 75%.
inline constexpr double kFullBisection = 0.8;
/// Flows over every path load the cables unevenly: with 128 on each, the fullest has up to a quarter more than its
/// share.
inline constexpr Tolerance kEveryPath{0.2, 0.3};
/// That is so many deviations of their number, which counts for less where the cables are known to have more on each.
inline constexpr double kDeviationsOfFullest = 2.83;
/// One draw of the hash is excused up to so many: one run in 500 has such a cable among a thousand.
inline constexpr double kDeviationsOfUnluckiest = 4.6;
/// Under this share of what a leaf's uplinks are to carry, those flows leave room for a loss of 15% to go unseen.
inline constexpr double kLoadForCables = 0.95;
/// Designs of up to so many to one are usual. Between two leaves, such a ratio may as well be design as a fault.
inline constexpr double kMostUsualRatio = 4;
/// A fabric hashes its flows if this share of them is slower than both their ends and their uplinks' best flow.
inline constexpr double kCollidingShare = 0.02;
/// Collisions alone can leave a healthy leaf with this share: two flows on each link in use.
inline constexpr double kLeastWhenHashed = 0.5;

// Locating.
/// One figure in this many may be a fluke that clears nothing: a node's eight parts have one to spare.
inline constexpr std::size_t kFlukeEvery = 7;
/// A part is cleared by having carried this much more: four times the uncertainty of a settled median.
inline constexpr double kClearedBy = 0.02;
/// A part's figures at this share of its greatest load show it; lighter loads may hide a fault.
inline constexpr double kNearFullLoad = 0.9;
/// Parts have one cause if nearly all of them show this share of the slow ones' shortfall.
inline constexpr double kCommonShortfall = 0.75;
/// Fewer flows than this may all have been hashed onto one healthy link.
inline constexpr std::size_t kFlowsForUplinks = 8;
/// Under collisions, uplinks count as full at this share of the most that any carried.
inline constexpr double kFullWhenHashed = 0.75;
/// It takes this many to fill half of a leaf's links, nearly always.
inline constexpr std::size_t kFlowsForHashedUplinks = 16;
/// More than one leaf in so many with the same loss have it from what they share.
inline constexpr std::size_t kLeavesPerFault = 4;
/// More bad leaves than this are likelier to be one bad spine.
inline constexpr std::size_t kMostBadLeaves = 2;
/// A leaf is held back if this share of its flows over every path lose this much: half of what makes one a shortfall,
/// since the rounds that load it least may not fill even a bad cable.
inline constexpr double kHeldBackShare = 0.75;
inline constexpr double kHeldBackLoss = kEveryPath.warn / 2;
/// A part is slow at times if chance would give it that many slow rounds less often than this.
inline constexpr double kCoincidence = 0.01;
/// One slow round may be a hiccup, however unlikely.
inline constexpr int kRoundsOfLapses = 2;
/// Where they only pass the tolerance for a warning, it takes so many: one busy spell of a host may cause a few.
inline constexpr int kRoundsOfDips = 4;
/// Below this share, unsteady samples do not excuse a figure of the default case: half of them were that slow.
inline constexpr double kLapseInAnyCase = 0.5;
/// Jobs accuse a node unless chance would make some node look as bad in this share of fleets. It is laxer than the
/// last, since a bad node is likelier than jobs that fail at random.
inline constexpr double kChanceOverlap = 0.05;
/// So many slow pairs or failed jobs are told as one. Any two cut a ring of nodes in two, and may well be two faults.
inline constexpr std::size_t kRoutesForCommonCause = 3;
/// Before any is seen, one round in this many is taken to be slow for reasons outside the hardware.
inline constexpr int kRoundsPerHiccup = 50;

// Retests.
/// A lapse is looked for so many times in each attempt, and in all. One that comes three times in ten then recurs.
inline constexpr int kRepeatsOfLapse = 8;
inline constexpr int kMostRepeats = 16;
/// A part is called steadily slow on this many figures. One that is slow half the time seldom gives as many in a row.
inline constexpr int kFiguresToConvict = 5;
inline constexpr int kFiguresAgainstBetter = 12;  ///< Where it has done better in another case.
/// Lapses and collisions may be many, and the worst stand for the rest.
inline constexpr std::size_t kMostFollowedUp = 16;

// Resolution.
/// Nine parts in ten must fail. A part shows no more than the rest of its path carries, which hides most of the fastest
/// and what they have to lose, so the quantile among parts lies well above that.
inline constexpr double kResolutionQuantile = 0.99;
/// A few outliers do not make a run coarse.
inline constexpr double kCoarseQuantile = 0.95;
/// A figure drawn anew may be higher by this share, or by this much of its class's scatter, which a fault also widens.
inline constexpr double kRedrawn = 0.01;
inline constexpr double kRedrawnOfScatter = 0.2;
/// A run is coarse if scatter among this many peers or more hides this many times the tolerance.
inline constexpr int kPeersForScatter = 8;
inline constexpr double kCoarseFactor = 2;

// The run against itself.
/// Direct peer copies against staged ones, which may well win across sockets, but by less than a third.
inline constexpr Tolerance kDirectBelowStaged{1.0 / 3, 0.5};
/// A hole in a sweep takes this many times as long as a larger size, and this much longer: protocols switch at less.
inline constexpr double kHoleFactor = 3;
inline constexpr double kHoleUs = 500;
/// A peer copy of a few bytes takes microseconds, unless it waits for a timeout.
inline constexpr double kStandstillUs = 1000;
/// Clocks that have not ramped up cost a copy at most this share.
inline constexpr double kMostLostToClocks = 0.5;

// Counters. Links correct stray errors by design, so those count only as a rate, and above a least rise.
struct Rise {
  std::int64_t warn;
  std::int64_t fail;
};
inline constexpr Rise kCorrected{10, 100};
inline constexpr Rise kPcieReplays{10, 80};  ///< DCGM's default fails at 80.
inline constexpr Rise kUncorrected{1, 1};    ///< ECC errors, link drops; as in DCGM, NVLink replays and recoveries.
/// PCIe and InfiniBand allow one bit error in so many bits. For sixteen lanes of PCIe 5 that is DCGM's 31 a minute.
inline constexpr double kBitsPerError = 1e12;
/// DCGM's limit for a GPU's NVLinks, which is taken for its C2C links too.
inline constexpr double kNvlinkErrorsPerSecond = 100;
/// A rate warns at this share of the one that fails.
inline constexpr double kWarnShareOfRate = 0.1;
/// Congestion causes retransmissions too, so they never fail. They warn from this rise, at one in so many bytes: every
/// 100,000th packet of 4 KiB.
inline constexpr std::int64_t kLeastRetransmits = 100;
inline constexpr double kBytesPerRetransmit = 4096e5;
/// The partners of a lossy port retransmit as well, but only while they meet it: at less than this share of its rate.
inline constexpr double kShareOfWorstRetransmits = 0.5;

// From run to run.
/// A repaired node has to meet so many others. With two, a partner that is slow itself is told from it.
inline constexpr std::size_t kFewestPartners = 2;
/// Healthy links repeat their speed to about 1%, so `diff` leaves out what has changed by less than this.
inline constexpr double kLeastChange = 0.03;
/// A part is sinking once it has lost as much as would be warned of against its peers.
inline constexpr double kSinking = 0.05;
/// One run to start from, and two that agree.
inline constexpr std::size_t kRunsForTrend = 3;
/// Among fewer steps from run to run, a fall would be taken for scatter.
inline constexpr std::size_t kStepsForScatter = 5;
/// The variance of a median over that of a mean, for normal scatter.
inline constexpr double kMedianVariance = 1.57;

}  // namespace fabricvet::judge::thresholds
