#include "gateway/aws/ownership.h"

#include <algorithm>
#include <vector>

#include <absl/strings/str_cat.h>
#include <absl/time/clock.h>

#include "gateway/aws/checks.h"
#include "gateway/run.h"

namespace sandy::gateway {
namespace {

// A bucket may be newer than the cached list, so a miss calls ListBuckets again. After
// kEagerListings calls, each list is reused for kListingInterval, so that a script that tries many
// names does not cause one call for each.
constexpr int kUnthrottledListings = 8;
constexpr std::chrono::seconds kListingInterval{5};
// Bounds each cache that a script can grow by naming more accounts or buckets.
constexpr size_t kMaxRememberedNames = 4096;

bool Contains(const google::protobuf::RepeatedPtrField<std::string>& names,
              const std::string& name) {
  return std::find(names.begin(), names.end(), name) != names.end();
}

bool IsProfile(const Identity& identity) { return identity.assumed_role_arn.empty(); }

std::shared_ptr<KeyFacts> FactsOf(Run& run, const Identity& identity) {
  std::shared_ptr<KeyFacts> facts =
      run.shared().ownership.For(identity.real->keys, run.AwsUpstream("").SerializeAsString());
  // STS gave these keys for a role of this account. A profile's account_id is only a claim.
  if (!IsProfile(identity)) facts->account = identity.account_id;
  return facts;
}

class OwnershipResolver {
 public:
  OwnershipResolver(Run& run, const Identity& signer, AwsCall& call)
      : run_(run),
        state_(run.ownership()),
        signer_(signer),
        call_(call),
        checks_(run, call.region()),
        turn_(run.shared().executor),
        on_close_(state_.on_close.insert(state_.on_close.end(), [this] {
          checks_.Close();
          turn_.Notify();
        })) {}
  OwnershipResolver(const OwnershipResolver&) = delete;
  OwnershipResolver& operator=(const OwnershipResolver&) = delete;
  ~OwnershipResolver() { state_.on_close.erase(on_close_); }

  Task<void> Complete() {
    Apply(signer_, *FactsOf(run_, signer_));
    if (IsSettled()) co_return;
    const std::vector<Identity> identities =
        run_.identities().Usable(signer_, run_.aws_clock().Earliest());
    for (const Identity& identity : identities) Apply(identity, *FactsOf(run_, identity));
    if (IsSettled()) co_return;

    const bool worth_checking = co_await AskWhatIsNeeded();
    if (!worth_checking) co_return;
    for (const Identity& identity : identities) {
      if (OpenBuckets().empty() && !(IsProfile(identity) && HasOpenAccount())) continue;
      co_await RunExclusively(identity, &OwnershipResolver::AskOwnAccount);
    }
    // HeadBucket comes last, because it is the only check that a third party can see.
    if (!OpenBuckets().empty()) co_await RunExclusively(signer_, &OwnershipResolver::AskBuckets);
  }

  Task<void> FindSignerAccount() {
    co_await RunExclusively(signer_, &OwnershipResolver::AskAccount);
  }

 private:
  using Step = Task<absl::Status> (OwnershipResolver::*)(const Identity&, KeyFacts&);

  bool HasOpenAccount() const {
    const auto& named = call_.named_accounts();
    return std::any_of(named.begin(), named.end(), [this](const std::string& account) {
      return !state_.accepted_accounts.contains(account) &&
             !Contains(call_.confirmed_accounts(), account);
    });
  }

  std::vector<std::string> OpenBuckets() const {
    std::vector<std::string> names;
    for (const Bucket& bucket : call_.buckets()) {
      if (bucket.owner().empty() && !state_.accepted_buckets.contains(bucket.name())) {
        names.push_back(bucket.name());
      }
    }
    return names;
  }

  bool IsSettled() const { return !HasOpenAccount() && OpenBuckets().empty(); }

  void Apply(const Identity& identity, const KeyFacts& facts) {
    if (facts.account.empty()) return;
    if (&identity == &signer_) call_.set_signer_account(facts.account);
    if (IsProfile(identity) && !Contains(call_.confirmed_accounts(), facts.account)) {
      call_.add_confirmed_accounts(facts.account);
    }
    for (Bucket& bucket : *call_.mutable_buckets()) {
      if (bucket.owner().empty() && facts.buckets.contains(bucket.name())) {
        bucket.set_owner(facts.account);
      }
    }
  }

  void NoteDoubt(absl::string_view why) {
    if (call_.unconfirmed_because().empty()) call_.set_unconfirmed_because(std::string(why));
  }

  // Asks sandyd which names need an ownership check. Returns false if it will refuse the call
  // anyway. Bucket owners are left out of the query, so a bucket that needs no check must be one
  // that the grant lists, and that answer can be cached for the whole run.
  Task<bool> AskWhatIsNeeded() {
    Intent intent;
    intent.set_run_id(run_.id());
    intent.set_kind(Intent::REQUEST);
    AwsCall& asked = *intent.mutable_aws();
    asked = call_;
    asked.set_asks_for_checks(true);
    for (Bucket& bucket : *asked.mutable_buckets()) bucket.clear_owner();
    Task<Verdict> question = run_.shared().daemon.Ask(std::move(intent));
    const Verdict verdict = co_await std::move(question);
    if (!verdict.has_needed_checks()) co_return false;
    const NeededChecks& needed = verdict.needed_checks();
    // Clearing is harmless: sandyd is simply asked again about a forgotten name.
    if (state_.accepted_accounts.size() > kMaxRememberedNames) state_.accepted_accounts.clear();
    if (state_.accepted_buckets.size() > kMaxRememberedNames) state_.accepted_buckets.clear();
    for (const std::string& account : call_.named_accounts()) {
      if (!Contains(needed.accounts(), account)) state_.accepted_accounts.insert(account);
    }
    for (const std::string& bucket : OpenBuckets()) {
      if (!Contains(needed.buckets(), bucket)) state_.accepted_buckets.insert(bucket);
    }
    co_return true;
  }

  // Runs `step` while no other request is asking AWS with the same keys.
  Task<void> RunExclusively(const Identity& identity, Step step) {
    const std::shared_ptr<KeyFacts> facts = FactsOf(run_, identity);
    facts->waiting.insert(&turn_);
    while (facts->busy && !state_.closed) co_await turn_.Wait();
    facts->waiting.erase(&turn_);
    if (state_.closed) co_return;
    Apply(identity, *facts);
    if (facts->failed_at >= began_) {
      NoteDoubt(facts->failure);
      co_return;
    }

    facts->busy = true;
    Task<absl::Status> asking = (this->*step)(identity, *facts);
    const absl::Status outcome = co_await std::move(asking);
    facts->busy = false;
    for (Signal* waiter : facts->waiting) waiter->Notify();
    Apply(identity, *facts);
    if (outcome.ok()) co_return;
    NoteDoubt(outcome.message());
    // Other runs share this cache, so do not record a failure that is specific to this run: its
    // end, or sandyd's refusal of a check.
    if (state_.closed || absl::IsFailedPrecondition(outcome)) co_return;
    facts->failed_at = Clock::now();
    facts->failure = Message(outcome);
  }

  bool IsListFresh(const KeyFacts& facts) const {
    if (!facts.listed_at) return false;
    return !facts.list_gap.empty() || *facts.listed_at >= began_ ||
           (facts.listings >= kUnthrottledListings && began_ - *facts.listed_at < kListingInterval);
  }

  Task<absl::Status> AskAccount(const Identity& identity, KeyFacts& facts) {
    if (!facts.account.empty()) co_return absl::OkStatus();
    const absl::StatusOr<std::string> account = co_await checks_.GetAccount(identity);
    CO_RETURN_IF_ERROR(account.status());
    facts.account = *account;
    Apply(identity, facts);
    co_return absl::OkStatus();
  }

  Task<absl::Status> AskOwnAccount(const Identity& identity, KeyFacts& facts) {
    CO_RETURN_IF_ERROR(co_await AskAccount(identity, facts));
    if (OpenBuckets().empty() || IsListFresh(facts)) co_return absl::OkStatus();
    const Clock::time_point start = Clock::now();
    const absl::StatusOr<BucketList> list = co_await checks_.ListBuckets(identity);
    CO_RETURN_IF_ERROR(list.status());
    facts.buckets.insert(list->names.begin(), list->names.end());
    facts.list_gap = list->gap;
    facts.listed_at = start;
    ++facts.listings;
    co_return absl::OkStatus();
  }

  Task<absl::Status> AskBuckets(const Identity& identity, KeyFacts& facts) {
    if (facts.list_gap.empty()) co_return absl::OkStatus();
    for (const std::string& bucket : OpenBuckets()) {
      if (!facts.unconfirmed.contains(bucket)) {
        const absl::Status owned = co_await checks_.HeadBucket(identity, bucket, facts.account);
        if (owned.ok()) {
          facts.buckets.insert(bucket);
          continue;
        }
        if (!absl::IsPermissionDenied(owned)) co_return owned;
        if (facts.unconfirmed.size() >= kMaxRememberedNames) facts.unconfirmed.clear();
        facts.unconfirmed[bucket] = Message(owned);
      }
      // The call will be refused for this bucket, so the others need no check.
      NoteDoubt(absl::StrCat(facts.list_gap, ", and ", facts.unconfirmed[bucket]));
      break;
    }
    co_return absl::OkStatus();
  }

  Run& run_;
  RunOwnership& state_;
  const Identity& signer_;
  AwsCall& call_;
  const Clock::time_point began_ = Clock::now();
  OwnershipChecks checks_;
  Signal turn_;
  const std::list<std::function<void()>>::iterator on_close_;
};

}  // namespace

Task<void> EstablishOwnership(Run& run, const Identity& signer, AwsCall& call) {
  if (call.named_accounts().empty() && call.buckets().empty()) co_return;
  OwnershipResolver investigation(run, signer, call);
  co_await investigation.Complete();
}

Task<void> ConfirmSigner(Run& run, const Identity& signer, AwsCall& call) {
  if (call.signer_account().empty()) call.set_signer_account(ConfirmedAccountOf(run, signer));
  if (!call.signer_account().empty()) co_return;
  OwnershipResolver investigation(run, signer, call);
  co_await investigation.FindSignerAccount();
}

std::string ConfirmedAccountOf(Run& run, const Identity& identity) {
  return FactsOf(run, identity)->account;
}

void NoteBucket(Run& run, const Identity& signer, const std::string& bucket, bool exists) {
  const std::shared_ptr<KeyFacts> facts = FactsOf(run, signer);
  if (exists) {
    facts->buckets.insert(bucket);
  } else {
    facts->buckets.erase(bucket);
  }
}

}  // namespace sandy::gateway
