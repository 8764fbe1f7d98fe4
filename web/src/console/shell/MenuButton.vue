<script setup lang="ts">
import AppButton from '@shared/AppButton.vue'
import { PanelLeft } from 'lucide-vue-next'
import { t } from '../text'
import { drawerOpen } from './drawer'
</script>

<template>
  <AppButton look="quiet" :icon="PanelLeft" :label="t('app.menu')" class="lg:hidden" @click="drawerOpen = true" />
</template>
