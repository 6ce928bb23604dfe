//! UpdateFeatures 0 to 2. klamm has one level of each feature, so an update succeeds only if it changes nothing.

use klamm_protocol::ErrorCode;
use klamm_protocol::messages::update_features::*;

use super::Call;
use super::api_versions::features;

pub(super) async fn handle(call: &Call<'_>, request: UpdateFeaturesRequest) -> UpdateFeaturesResponse {
    let level =
        |feature: &str| features(call.config()).find(|(name, _)| *name == feature).map_or(0, |(_, level)| level);
    if let Some(update) =
        request.feature_updates.iter().find(|update| update.max_version_level != level(&update.feature))
    {
        let FeatureUpdateKey { feature, max_version_level: asked, .. } = update;
        let message =
            format!("Invalid update version {asked} for feature {feature}. klamm has only level {}.", level(feature));
        return UpdateFeaturesResponse {
            error_code: ErrorCode::INVALID_UPDATE_VERSION,
            error_message: Some(message),
            ..Default::default()
        };
    }
    let results = request
        .feature_updates
        .into_iter()
        .map(|update| UpdatableFeatureResult { feature: update.feature, ..Default::default() });
    UpdateFeaturesResponse { results: results.collect(), error_message: None, ..Default::default() }
}
